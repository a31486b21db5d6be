/* DRAM traffic, summed from the counters that the platform's events have on a set of channels. */
#pragma once

#include "counters/counters.h"

enum traffic_figure {
    TRAFFIC_READ,  /* bytes */
    TRAFFIC_WRITE, /* bytes */
    TRAFFIC_TOTAL, /* bytes */
    TRAFFIC_COUNT, /* transfers in both directions */
};

/* The bandwidth events' series under the counters' current plan. The caller frees the array. */
GPtrArray *traffic_terms(struct counters *counters);

/* False unless every counter that the figure needs in `places` is counting. */
bool traffic_sum(const GPtrArray *terms, const GPtrArray *places, enum traffic_figure figure,
                 uint64_t *sum);

/* The state of the bandwidth source. `reason` may be NULL. */
enum source_state traffic_state(struct counters *counters, GString *reason);
