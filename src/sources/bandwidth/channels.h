/* The memory channels that a plan's bandwidth events count, and the node and package of each. */
#pragma once

#include "counters/counters.h"
#include "sources/bandwidth/part.h"

/* One counter that sees part of a channel's traffic. */
struct channel_counter {
    const struct counter *counter;
    enum direction direction;
    uint32_t bytes_per_count;
};

struct channel {
    char *name;
    const char *pmu;
    int node; /* these may be NOWHERE */
    int package;
    bool assigned; /* by a map, not by where its PMU is */
    GArray *counters;
};

/*
 * The channels under the counters' current plan; none if any event went without descriptors. The
 * caller frees the array. What is wrong with a configured map is added to the plan's problems, and
 * then no channel has a node.
 */
GPtrArray *channels_find(struct counters *counters);
