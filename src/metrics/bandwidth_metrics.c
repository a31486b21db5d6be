/* hwperf.bandwidth.*: DRAM traffic for each node and package, and for the machine. */
#include "agent/agent.h"
#include "bandwidth/traffic.h"

struct bandwidth_metrics {
    struct counters *counters;
    GPtrArray *terms;
};

#define FIGURE_BITS 2

static int fetch_traffic(void *data, unsigned argument, unsigned instance, pmAtomValue *value)
{
    const struct bandwidth_metrics *self = data;
    const GPtrArray *places =
        places_within(counters_places(self->counters), argument >> FIGURE_BITS, instance);

    return traffic_sum(self->terms, places, argument % (1U << FIGURE_BITS), &value->ull);
}

#define AT_THE_CONTROLLERS                                                                         \
    "Counted at the memory controllers, so it belongs to where the memory is, whichever CPU\n"     \
    "or device asked. If there is no value, hwperf.source.reason says why."

/* clang-format off */
#define TRAFFIC(item, name, units, domain, level, figure, summary) \
    { item, name, KIND_COUNTER(units), domain, fetch_traffic, (level) << FIGURE_BITS | (figure), \
      summary, AT_THE_CONTROLLERS }
#define TRAFFIC_AT(first, prefix, domain, level, where) \
    TRAFFIC((first) + 0, prefix "read", UNITS_BYTES, domain, level, TRAFFIC_READ, \
            "Bytes read from " where), \
    TRAFFIC((first) + 1, prefix "write", UNITS_BYTES, domain, level, TRAFFIC_WRITE, \
            "Bytes written to " where), \
    TRAFFIC((first) + 2, prefix "total", UNITS_BYTES, domain, level, TRAFFIC_TOTAL, \
            "Bytes read from and written to " where), \
    TRAFFIC((first) + 3, prefix "count", UNITS_COUNT, domain, level, TRAFFIC_COUNT, \
            "Transfers from and to " where)
/* clang-format on */

static const struct metric metrics[] = {
    TRAFFIC_AT(0, "bandwidth.", DOMAIN_NODE, LEVEL_NODE, "each NUMA node's DRAM"),
    TRAFFIC_AT(10, "bandwidth.perpackage.", DOMAIN_PACKAGE, LEVEL_PACKAGE, "each package's DRAM"),
    TRAFFIC_AT(20, "bandwidth.all.", DOMAIN_NONE, LEVEL_MACHINE, "all DRAM"),
    { 0 },
};

static void *open_source(struct agent *agent)
{
    struct bandwidth_metrics *self = g_new0(struct bandwidth_metrics, 1);

    self->counters = agent->counters;
    return self;
}

static void replan(void *data)
{
    struct bandwidth_metrics *self = data;

    g_clear_pointer(&self->terms, g_ptr_array_unref);
    self->terms = traffic_terms(self->counters);
}

static enum source_state state(void *data, GString *reason)
{
    const struct bandwidth_metrics *self = data;

    return traffic_state(self->counters, reason);
}

static void close_source(void *data)
{
    struct bandwidth_metrics *self = data;

    g_ptr_array_unref(self->terms);
    g_free(self);
}

const struct source bandwidth_source = {
    .name = "bandwidth",
    .metrics = metrics,
    .open = open_source,
    .replan = replan,
    .state = state,
    .close = close_source,
};
