/* One reading of every group in the resctrl file system. It may sleep, so it is a task's work. */
#pragma once

#include "sources/resctrl/owners.h"

#include <stdint.h>

#define RESCTRL_PATH "/sys/fs/resctrl"

enum figure { FIGURE_TOTAL, FIGURE_LOCAL, FIGURE_OCCUPANCY, FIGURE_COUNT };

#define COUNTER_FIGURES FIGURE_OCCUPANCY /* those before it */
#define UNKNOWN UINT64_MAX

struct cache_reading {
    unsigned id;
    uint64_t figures[FIGURE_COUNT]; /* each may be UNKNOWN */
};

struct surveyed_group {
    char *path;     /* below RESCTRL_PATH: "/", "/gold", "/gold/mon_groups/web" */
    uint64_t inode; /* tells it from an earlier group of that name */
    const struct surveyed_group *control; /* the group that includes this monitor group, or NULL */
    GArray *members;                      /* the inodes of its own monitor groups */
    GArray *caches;                       /* struct cache_reading, by id */
    bool is_whole[FIGURE_COUNT];          /* each cache has it, and so has each member */
    bool was_refused;                     /* some file said "Unavailable" or the like */
    bool has_new_owner;                   /* `owner` has been looked for in this survey */
    struct workload *owner;               /* or NULL */
};

struct survey {
    GPtrArray *groups; /* struct surveyed_group */
    uint64_t began;    /* by clock_now */
    uint64_t length;   /* of reading the figures */
};

struct survey *survey_take(struct owners *owners);
void survey_free(struct survey *survey);

/* Of a figure that is whole. */
uint64_t surveyed_group_sum(const struct surveyed_group *group, enum figure figure);
