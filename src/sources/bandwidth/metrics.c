/* hwperf.bandwidth.*: DRAM traffic and its peak, at every level. */
#include "pmda/source.h"
#include "sources/bandwidth/check.h"
#include "sources/bandwidth/peaks.h"
#include "sources/bandwidth/planning.h"
#include "util/each.h"

#define FIGURE_BITS 2
#define PER_CHANNEL (LEVEL_MACHINE + 1)

struct bandwidth_metrics {
    struct source_context *context;
    struct traffic *traffic;
};

static int fetch_traffic(void *data, unsigned argument, unsigned instance, struct value *value)
{
    const struct bandwidth_metrics *self = data;
    const unsigned level = argument >> FIGURE_BITS;
    const enum traffic_figure figure = argument % (1U << FIGURE_BITS);
    struct flow *flow =
        level == PER_CHANNEL
            ? (struct flow *)domain_subject(self->context->domains, DOMAIN_CHANNEL, instance)
            : traffic_flow(self->traffic, level, (int)instance);
    uint64_t bytes = 0;
    const bool known = flow_value(flow, figure, &bytes);

    *value = (struct value){ .atom.ull = bytes, .restarted_at = flow_restarted_at(flow, figure) };
    return known;
}

static int fetch_peak(void *self, unsigned level, unsigned instance, struct value *value)
{
    const struct peak *peak =
        peaks_find(((struct bandwidth_metrics *)self)->context->plan, level, (int)instance);

    value->atom.ull = peak ? peak->bytes_per_second : 0;
    return peak != NULL;
}

static int fetch_origin(void *self, unsigned level, unsigned instance, struct value *value)
{
    const struct peak *peak =
        peaks_find(((struct bandwidth_metrics *)self)->context->plan, level, (int)instance);

    value->atom.cp = peak ? (char *)peak->origin : NULL;
    return peak != NULL;
}

static int fetch_reason(void *self, unsigned level, unsigned instance, struct value *value)
{
    value->atom.cp = (char *)peaks_why_missing(((struct bandwidth_metrics *)self)->context->plan,
                                               level, (int)instance);
    return value->atom.cp != NULL;
}

#define AT_THE_CONTROLLERS                                                                         \
    "Counted at the memory controllers, so it belongs to where the memory is, whichever CPU\n"     \
    "or device asked. If there is no value, hwperf.source.reason says why. After a gap it\n"       \
    "starts again from zero."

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
#define PEAK_AT(first, prefix, domain, level, where) \
    { (first) + 4, prefix "max", \
      { PM_TYPE_U64, PM_SEM_DISCRETE, PMDA_PMUNITS(1, -1, 0, PM_SPACE_BYTE, PM_TIME_SEC, 0) }, \
      domain, fetch_peak, level, "Peak bytes per second of " where, \
      "Reads and writes share it. It has no value unless it is configured, or the firmware\n" \
      "leaves no doubt; max_reason says what is missing." }, \
    { (first) + 5, prefix "max_source", { PM_TYPE_STRING, PM_SEM_DISCRETE, UNITS_NONE }, domain, \
      fetch_origin, level, "Where the peak comes from, for " where, \
      "The file or firmware table that the peak comes from, and how it was worked out." }, \
    { (first) + 6, prefix "max_reason", KIND_TEXT, domain, fetch_reason, level, \
      "Why a peak is missing, for " where, \
      "What leaves the peak in doubt, and what would give it a value. Empty if it has one." }
/* clang-format on */

static const struct metric metrics[] = {
    TRAFFIC_AT(0, "bandwidth.", DOMAIN_NODE, LEVEL_NODE, "each NUMA node's DRAM"),
    PEAK_AT(0, "bandwidth.", DOMAIN_NODE, LEVEL_NODE, "each NUMA node's DRAM"),
    TRAFFIC_AT(10, "bandwidth.perpackage.", DOMAIN_PACKAGE, LEVEL_PACKAGE, "each package's DRAM"),
    PEAK_AT(10, "bandwidth.perpackage.", DOMAIN_PACKAGE, LEVEL_PACKAGE, "each package's DRAM"),
    TRAFFIC_AT(20, "bandwidth.all.", DOMAIN_NONE, LEVEL_MACHINE, "all DRAM"),
    PEAK_AT(20, "bandwidth.all.", DOMAIN_NONE, LEVEL_MACHINE, "all DRAM"),
    TRAFFIC_AT(30, "bandwidth.perchannel.", DOMAIN_CHANNEL, PER_CHANNEL, "each memory channel"),
    { 0 },
};

static void open_source(void *data)
{
    struct bandwidth_metrics *self = data;

    self->traffic = traffic_new(self->context->counters);
}

static void replan(void *data)
{
    struct bandwidth_metrics *self = data;
    struct source_context *context = self->context;

    if (!context->plan->is_placeholder)
        traffic_replan(self->traffic);
    domain_empty(context->domains, DOMAIN_CHANNEL);
    for_each_pointer(const struct channel, channel, traffic_channels(self->traffic))
        domain_add(context->domains, DOMAIN_CHANNEL,
                   identifiers_instance(context->identifiers, channel->name), channel->name,
                   PLACE_LABELS(NOWHERE, channel->node, channel->package, channel->pmu),
                   traffic_channel_flow(self->traffic, channel->name));
}

static enum source_state state(void *data, GString *reason)
{
    const struct bandwidth_metrics *self = data;

    return traffic_state(self->traffic, reason);
}

static void check(void *data, struct checkup *checkup)
{
    const struct bandwidth_metrics *self = data;

    bandwidth_check(self->context->plan, self->traffic, checkup);
}

static void close_source(void *self)
{
    traffic_free(((struct bandwidth_metrics *)self)->traffic);
}

const struct source bandwidth_source = {
    .name = "bandwidth",
    .part = { "bandwidth", .section = &bandwidth_section, bandwidth_plan },
    .domains = (const struct domain_type[]){ { DOMAIN_CHANNEL, "Memory channels" }, { 0 } },
    .metrics = metrics,
    .size = sizeof(struct bandwidth_metrics),
    .open = open_source,
    .replan = replan,
    .state = state,
    .check = check,
    .close = close_source,
};
