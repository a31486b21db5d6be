#include "cli/calibrate_snapshot.h"

#include "util/each.h"

#include <math.h>

static double bytes_of(struct flow *flow, enum traffic_figure figure)
{
    uint64_t bytes = 0;

    return flow_value(flow, figure, &bytes) ? (double)bytes : (double)NAN;
}

struct snapshot snapshot_take(struct counters *counters, const struct traffic *traffic, int node,
                              enum traffic_figure figure)
{
    counters_begin_round(counters);

    struct snapshot snapshot = {
        .at = clock_now(),
        .machine = bytes_of(traffic_flow(traffic, LEVEL_MACHINE, 0), figure),
        .node = bytes_of(traffic_flow(traffic, LEVEL_NODE, node), figure),
        .channels = g_array_new(FALSE, FALSE, sizeof(double)),
    };
    for_each_pointer(const struct channel, channel, traffic_channels(traffic)) {
        const double bytes = bytes_of(traffic_channel_flow(traffic, channel->name), figure);

        g_array_append_val(snapshot.channels, bytes);
    }
    snapshot.restarted_at = flow_restarted_at(traffic_flow(traffic, LEVEL_MACHINE, 0), figure);
    return snapshot;
}

static void subtract(double *after, double before, double quiet, double ratio)
{
    *after -= before + (before - quiet) * ratio;
}

void snapshot_subtract(struct snapshot *after, const struct snapshot *before,
                       const struct snapshot *quiet)
{
    const double ratio = after->restarted_at == quiet->restarted_at
                             ? (double)(after->at - before->at) / (double)(before->at - quiet->at)
                             : (double)NAN;

    subtract(&after->machine, before->machine, quiet->machine, ratio);
    subtract(&after->node, before->node, quiet->node, ratio);
    for (unsigned i = 0; i < after->channels->len; i++)
        subtract(&g_array_index(after->channels, double, i),
                 g_array_index(before->channels, double, i),
                 g_array_index(quiet->channels, double, i), ratio);
}

void snapshot_clear(struct snapshot *snapshot)
{
    g_array_unref(snapshot->channels);
}
