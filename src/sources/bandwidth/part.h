/* What a plan knows about a machine's memory besides its events. */
#pragma once

#include "perf/topology.h"

#include <stdint.h>

#define PATTERN_LIMIT 96

/* The channels whose names match the pattern are this node's. */
struct assignment {
    char pattern[PATTERN_LIMIT];
    int node;
    unsigned line; /* in the configuration; 0 if built in */
};

struct peak {
    enum level level;
    int number;
    uint64_t bytes_per_second;
    char origin[96]; /* for users */
};
