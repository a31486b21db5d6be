/* The [bandwidth] section of hwperf.conf. */
#pragma once

#include "plan/section.h"

enum direction { DIRECTION_READ, DIRECTION_WRITE, DIRECTION_BOTH, DIRECTION_COUNT };

struct configured_direction {
    char **specs; /* summed; NULL if not set */
    unsigned line;
    uint32_t bytes_per_count; /* 0 if not set */
};

/* A member that is not set is 0 or NULL. */
struct configured_node {
    int number;
    uint64_t peak; /* bytes per second */
    uint32_t dimms;
    char **channels; /* patterns */
    unsigned channels_line;
    unsigned line; /* the first that names it */
};

struct bandwidth_settings {
    struct configured_direction directions[DIRECTION_COUNT];
    uint32_t bytes_per_count; /* for a direction that has none of its own */
    unsigned bytes_line;      /* the last that set any bytes_per_count */
    GArray *nodes;            /* struct configured_node */
};

extern const struct section bandwidth_section;
extern const char *const direction_keys[DIRECTION_COUNT];

/* NULL if nothing is set for that node. */
const struct configured_node *bandwidth_settings_node(const struct bandwidth_settings *settings,
                                                      int number);
