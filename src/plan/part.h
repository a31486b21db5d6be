/* How a source takes part in the configuration and in the plan, which know no source by name. */
#pragma once

#include "perf/resolver.h"
#include "plan/section.h"
#include "util/status.h"

#define SOURCE_LIMIT 32

/* The descriptors that a helper starts with. Its one argument is HWPERF_VERSION. */
#define HELPER_CHANNEL 3 /* SOCK_SEQPACKET, to its source in the serving process */
#define HELPER_PLAN 4    /* for plan_read */

struct plan;

/* Every member is optional. A list of these is by source number, and ends with NULL. */
struct part_type {
    const char *default_presets; /* words for [agent] presets */
    const char *optional_presets;
    const struct section *section;
    /* Runs as root, in a throw-away process, once the plan has its topology and PMUs. */
    void (*plan)(struct plan *plan, const void *settings, struct resolver *resolver);
    /* A program beside the agent, which the opener starts as root if the part is SOURCE_WORKING. */
    const char *helper;
    /* A word that plan_has_preset also finds while a client of the socket borrows the source. */
    const char *lent_preset;
};

struct plan_part {
    enum source_state state; /* SOURCE_OFF until plan_conclude */
    char *reason;            /* or NULL */
    void *details;           /* from plan_make_details, or NULL */
    unsigned size, array_count;
    bool is_borrowed; /* its lent preset is on, though the configuration does not ask for it */
};
