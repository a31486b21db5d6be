/* The instance domains: which instances each has now, their labels, and what they stand for. */
#pragma once

#include "perf/topology.h"
#include "pmda/pcp.h"

#define DOMAIN_LIMIT 32

/* Serial numbers in archives, so they never change. Sources have more, in sources/numbers.h. */
enum { DOMAIN_NONE = 0, DOMAIN_CPU = 1, DOMAIN_NODE = 2, DOMAIN_PACKAGE = 3, DOMAIN_SOURCE = 6 };

/* A list of these ends with one that has no name. One that has neither value is left out. */
struct label {
    const char *name;
    int number;       /* or NOWHERE */
    const char *text; /* or NULL; anyone's */
};

#define PLACE_LABELS(cpu, node, package, pmu)                                                      \
    ((const struct label[]){ { "cpu", cpu },                                                       \
                             { "node", node },                                                     \
                             { "package", package },                                               \
                             { "pmu", NOWHERE, pmu },                                              \
                             { 0 } })

struct domains {
    pmdaIndom table[DOMAIN_LIMIT]; /* for libpcp_pmda */
    GArray *lists[DOMAIN_LIMIT];
    GPtrArray *subjects[DOMAIN_LIMIT]; /* in the same order */
    unsigned next[DOMAIN_LIMIT];       /* where a fetch, which goes through a list, will look */
    GHashTable *by_number[DOMAIN_LIMIT];
};

void domains_init(struct domains *domains);
void domains_clear(struct domains *domains);

void domain_empty(struct domains *domains, unsigned id);

/*
 * Copies `name` and `labels`, which may be NULL, unless the domain has that number already. Returns
 * the name, which lasts as long as the instance.
 */
const char *domain_add(struct domains *domains, unsigned id, unsigned number, const char *name,
                       const struct label *labels, const void *subject);

/* Takes constant time, and may reorder the others. Not during a fetch of that domain. */
void domain_remove(struct domains *domains, unsigned id, unsigned number);

unsigned domain_size(const struct domains *domains, unsigned id);
bool domain_has(const struct domains *domains, unsigned id, unsigned number);

/* What domain_add was given, or NULL. */
const void *domain_subject(struct domains *domains, unsigned id, unsigned number);

/* As a pmdaLabelCallBack does: returns how many labels the instance has. */
int domain_labels(const struct domains *domains, unsigned id, unsigned number, pmLabelSet **set);
