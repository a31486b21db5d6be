/* The instances, and the counters that are made from one survey after another. */
#pragma once

#include "pmda/domains.h"
#include "sources/resctrl/survey.h"
#include "util/splice.h"

/* The subject of an instance. */
struct resctrl_group {
    char *name;
    unsigned number;
    struct workload *owner;               /* or NULL */
    const struct surveyed_group *reading; /* in the latest survey */
    uint64_t values[FIGURE_COUNT];        /* where that is whole */
    struct splice counters[COUNTER_FIGURES];
    uint64_t epochs[COUNTER_FIGURES];
};

struct resctrl_groups {
    struct domains *domains;
    struct gaps *gaps;
    struct survey *survey; /* the latest, or NULL */
    GHashTable *by_path;   /* NULL until then */
};

/* Takes over `survey`. With NULL, it forgets every group. Not during a fetch of their values. */
void resctrl_groups_follow(struct resctrl_groups *groups, struct survey *survey);
