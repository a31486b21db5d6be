/* The instance domains: which instances each has now, their labels, and what they stand for. */
#pragma once

#include "perf/topology.h"
#include "pmda/pcp.h"

/* These are the serial numbers in archives, so they never change. */
enum domain_id {
    DOMAIN_NONE = 0,
    DOMAIN_CPU = 1,
    DOMAIN_NODE = 2,
    DOMAIN_PACKAGE = 3,
    DOMAIN_UNIT = 4,
    DOMAIN_EVENT = 5,
    DOMAIN_SOURCE = 6,
    DOMAIN_CHANNEL = 7,
    DOMAIN_FUNCTION = 8,
    DOMAIN_COMMAND = 9,
    DOMAIN_STACK = 10,
    DOMAIN_REGION = 11,
    DOMAIN_REGION_EVENT = 12,
    DOMAIN_COUNT,
};

struct labels {
    int cpu; /* each of these may be NOWHERE */
    int node;
    int package;
    const char *pmu; /* or NULL; it must last as long as the instance */
};

#define NO_LABELS ((struct labels){ NOWHERE, NOWHERE, NOWHERE, NULL })

struct domains {
    pmdaIndom table[DOMAIN_COUNT]; /* for libpcp_pmda */
    GArray *lists[DOMAIN_COUNT];
    GHashTable *by_number[DOMAIN_COUNT];
};

void domains_init(struct domains *domains);
void domains_clear(struct domains *domains);

void domain_empty(struct domains *domains, enum domain_id id);

/* Copies `name`. Does nothing if the domain has that number already. */
void domain_add(struct domains *domains, enum domain_id id, unsigned number, const char *name,
                struct labels labels, const void *subject);

/* Takes constant time, and may reorder the others. Not during a fetch of that domain. */
void domain_remove(struct domains *domains, enum domain_id id, unsigned number);

unsigned domain_size(const struct domains *domains, enum domain_id id);
bool domain_has(const struct domains *domains, enum domain_id id, unsigned number);

/* What domain_add was given, or NULL. */
const void *domain_subject(const struct domains *domains, enum domain_id id, unsigned number);

/* As a pmdaLabelCallBack does: returns how many labels the instance has. */
int domain_labels(const struct domains *domains, enum domain_id id, unsigned number,
                  pmLabelSet **set);

/* What the instances are, in a line; NULL if there is no such domain. */
const char *domain_summary(enum domain_id id);
