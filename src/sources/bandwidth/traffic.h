/* DRAM traffic for each channel, node and package, and for the machine. Each is a `sum`. */
#pragma once

#include "sources/bandwidth/channels.h"

enum traffic_figure {
    TRAFFIC_READ,  /* bytes */
    TRAFFIC_WRITE, /* bytes */
    TRAFFIC_TOTAL, /* bytes */
    TRAFFIC_COUNT, /* transfers in both directions */
    TRAFFIC_FIGURES,
};

struct traffic;

/* The traffic of some channels. It lasts as long as the whole, whatever channels come and go. */
struct flow;

struct traffic *traffic_new(struct counters *counters);
void traffic_free(struct traffic *traffic);

/* Call for each plan but a placeholder. It adds what is wrong with a configured map to the plan's
 * problems. */
void traffic_replan(struct traffic *traffic);

/* struct channel; valid until the next traffic_replan. */
const GPtrArray *traffic_channels(const struct traffic *traffic);

/* NULL if there never was one. */
struct flow *traffic_flow(const struct traffic *traffic, enum level level, int number);
struct flow *traffic_channel_flow(const struct traffic *traffic, const char *name);

/* False for a NULL flow, and unless every counter that the figure needs is counting. */
bool flow_value(struct flow *flow, enum traffic_figure figure, uint64_t *value);

/* When the figure that flow_value last gave had started from zero, by clock_now. */
uint64_t flow_restarted_at(const struct flow *flow, enum traffic_figure figure);

/* The state of the bandwidth source. `reason` may be NULL. */
enum source_state traffic_state(const struct traffic *traffic, GString *reason);
