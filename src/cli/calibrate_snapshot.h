/* What the bandwidth counters saw during a load, less the machine's own traffic. */
#pragma once

#include "sources/bandwidth/traffic.h"

/* Bytes; NAN where there is no value. */
struct snapshot {
    uint64_t at;
    uint64_t restarted_at; /* the machine's figure, which any gap starts again */
    double machine;
    double node;
    GArray *channels; /* double, in the order of traffic_channels */
};

struct snapshot snapshot_take(struct counters *counters, const struct traffic *traffic, int node,
                              enum traffic_figure figure);

/*
 * Turns `after` into what was counted since `before`, less what would have been at the rate
 * between `quiet` and `before`. It is NAN if there has been a gap.
 */
void snapshot_subtract(struct snapshot *after, const struct snapshot *before,
                       const struct snapshot *quiet);

void snapshot_clear(struct snapshot *snapshot);
