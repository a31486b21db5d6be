/* What the parts of the serving process share. */
#pragma once

#include "agent/opener.h"
#include "counters/counters.h"
#include "plan/identifiers.h"
#include "pmda/clients.h"
#include "pmda/registry.h"
#include "pmda/server.h"
#include "util/loop.h"

struct agent {
    pmdaInterface *pmda;
    struct loop *loop;
    struct opener *opener;
    struct reconciler *reconciler;
    struct server *server;
    struct counters *counters;
    struct identifiers *identifiers;
    struct domains domains;
    struct registry *registry;
    struct clients *clients;
    void *selves[SOURCE_COUNT]; /* what each source's `open` returned */
    uint64_t fetches;           /* lets a source refresh once for each fetch that needs it */
    unsigned pauses;            /* how many clients have the hardware counters on loan */
};

/* Serves pmcd until it goes, a signal ends us or the opener dies. Returns the exit status. */
int agent_run(pmdaInterface *pmda, struct opener *opener, size_t descriptor_limit);

/* Takes over `plan` and brings the counters, instances, names and sources into line with it. */
void agent_adopt(struct agent *agent, struct plan *plan);
