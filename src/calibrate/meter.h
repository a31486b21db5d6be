/* What the bandwidth counters saw during a load, less the machine's own traffic. */
#pragma once

#include "bandwidth/traffic.h"

/* Bytes; NAN where there is no value. */
struct reading {
    uint64_t at;
    uint64_t restarted_at; /* the machine's figure, which any gap starts again */
    double machine;
    double node;
    GArray *channels; /* double, in the order of traffic_channels */
};

struct reading meter_read(struct counters *counters, const struct traffic *traffic, int node,
                          enum traffic_figure figure);

/*
 * Turns `after` into what was counted since `before`, less what would have been at the rate
 * between `quiet` and `before`. It is NAN if there has been a gap.
 */
void meter_subtract(struct reading *after, const struct reading *before,
                    const struct reading *quiet);

void reading_clear(struct reading *reading);
