#include "bandwidth/traffic.h"

#include "util/each.h"

struct flow {
    GPtrArray *channels;
    /* Added to the channels' sum, modulo 2^64, so that changing them keeps the figure. */
    uint64_t offsets[TRAFFIC_FIGURES];
};

struct traffic {
    struct counters *counters;
    GPtrArray *channels;
    GPtrArray *flows;
    GHashTable *by_place;
    GHashTable *by_channel;
    bool lacks_map;
};

static void flow_free(void *data)
{
    struct flow *flow = data;

    g_ptr_array_unref(flow->channels);
    g_free(flow);
}

struct traffic *traffic_new(struct counters *counters)
{
    struct traffic *traffic = g_new(struct traffic, 1);

    *traffic = (struct traffic){
        .counters = counters,
        .channels = g_ptr_array_new(),
        .flows = g_ptr_array_new_with_free_func(flow_free),
        .by_place = g_hash_table_new(NULL, NULL),
        .by_channel = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return traffic;
}

void traffic_free(struct traffic *traffic)
{
    g_hash_table_unref(traffic->by_channel);
    g_hash_table_unref(traffic->by_place);
    g_ptr_array_unref(traffic->flows);
    g_ptr_array_unref(traffic->channels);
    g_free(traffic);
}

static bool is_part_of(const struct tap *tap, enum traffic_figure figure)
{
    return figure == TRAFFIC_READ    ? tap->purpose == PURPOSE_READS
           : figure == TRAFFIC_WRITE ? tap->purpose == PURPOSE_WRITES
                                     : true;
}

/* As of the counters' last readings. */
static uint64_t sum_of(const struct flow *flow, enum traffic_figure figure)
{
    uint64_t sum = 0;

    for_each_pointer(const struct channel, channel, flow->channels)
        for_each_item(const struct tap, tap, channel->taps)
            if (is_part_of(tap, figure))
                sum += tally_total(&tap->counter->tally) *
                       (figure == TRAFFIC_COUNT ? 1 : tap->bytes_per_count);
    return sum;
}

/* A socket may lack a box that the others have. */
static bool exists(const struct channel *channel)
{
    for_each_item(const struct tap, tap, channel->taps)
        if (counter_is_member(tap->counter))
            return true;
    return false;
}

bool flow_value(const struct flow *flow, enum traffic_figure figure, uint64_t *value)
{
    bool any = false;

    if (!flow)
        return false;
    for_each_pointer(const struct channel, channel, flow->channels) {
        for_each_item(const struct tap, tap, channel->taps) {
            if (!is_part_of(tap, figure))
                continue;
            group_refresh(tap->counter);
            if (tap->counter->status == COUNTER_COUNTING)
                any = true;
            else if (exists(channel))
                return false;
        }
    }
    *value = flow->offsets[figure] + sum_of(flow, figure);
    return any;
}

static void *place_key(enum level level, int number)
{
    return GUINT_TO_POINTER(level == LEVEL_MACHINE ? level : (unsigned)number << 2 | level);
}

const struct flow *traffic_flow(const struct traffic *traffic, enum level level, int number)
{
    return g_hash_table_lookup(traffic->by_place, place_key(level, number));
}

const struct flow *traffic_channel_flow(const struct traffic *traffic, const char *name)
{
    return g_hash_table_lookup(traffic->by_channel, name);
}

const GPtrArray *traffic_channels(const struct traffic *traffic)
{
    return traffic->channels;
}

/* `key` is used only if the flow is new. */
static void join(struct traffic *traffic, GHashTable *index, void *key, struct channel *channel)
{
    struct flow *flow = g_hash_table_lookup(index, key);

    if (!flow) {
        flow = g_new0(struct flow, 1);
        flow->channels = g_ptr_array_new();
        g_ptr_array_add(traffic->flows, flow);
        g_hash_table_insert(index, index == traffic->by_channel ? g_strdup(key) : key, flow);
    }
    g_ptr_array_add(flow->channels, channel);
}

/* Whether a channel of no known node could be `channel`'s node's too. */
static bool may_lack_channels(const struct traffic *traffic, const struct channel *channel)
{
    for_each_pointer(const struct channel, other, traffic->channels)
        if (other->node == NOWHERE &&
            (other->package == NOWHERE || other->package == channel->package))
            return true;
    return false;
}

static void join_flows(struct traffic *traffic)
{
    bool located = true;

    traffic->lacks_map = false;
    for_each_pointer(const struct channel, channel, traffic->channels)
        located &= channel->package != NOWHERE;
    for_each_pointer(struct channel, channel, traffic->channels) {
        join(traffic, traffic->by_channel, channel->name, channel);
        join(traffic, traffic->by_place, place_key(LEVEL_MACHINE, 0), channel);
        if (located)
            join(traffic, traffic->by_place, place_key(LEVEL_PACKAGE, channel->package), channel);
        if (channel->node != NOWHERE && (channel->assigned || !may_lack_channels(traffic, channel)))
            join(traffic, traffic->by_place, place_key(LEVEL_NODE, channel->node), channel);
        else
            traffic->lacks_map = true;
    }
    traffic->lacks_map &= !counters_plan(traffic->counters)->assignments->len;
}

void traffic_replan(struct traffic *traffic, GPtrArray *problems)
{
    for_each_pointer(struct flow, flow, traffic->flows) {
        for (enum traffic_figure figure = 0; figure < TRAFFIC_FIGURES; figure++)
            flow->offsets[figure] += sum_of(flow, figure);
        g_ptr_array_set_size(flow->channels, 0);
    }
    g_ptr_array_unref(traffic->channels);
    traffic->channels = channels_find(traffic->counters, problems);
    join_flows(traffic);
    for_each_pointer(struct flow, flow, traffic->flows)
        for (enum traffic_figure figure = 0; figure < TRAFFIC_FIGURES; figure++)
            flow->offsets[figure] -= sum_of(flow, figure);
}

enum source_state traffic_state(const struct traffic *traffic, GString *reason)
{
    const struct plan *plan = counters_plan(traffic->counters);
    enum source_state state = plan->bandwidth_state;
    bool undirected = false;

    if (reason)
        g_string_append(reason, plan->bandwidth_reason);
    for_each_pointer(const struct planned_event, event, plan->events) {
        if (!event->bytes_per_count)
            continue;

        const struct series *series = counters_series(traffic->counters, event->name);
        undirected = event->purpose == PURPOSE_TRANSFERS;
        state = source_state_of(series_state(series, NULL));
        if (state == SOURCE_WORKING)
            continue;
        if (reason) {
            g_string_append_printf(reason, ": %s: ", event->spec);
            series_state(series, reason);
        }
        return state;
    }
    if (reason && undirected)
        g_string_append(reason, "; it cannot tell reads from writes, so only totals have values");
    if (reason && traffic->lacks_map && plan->topology->may_hide_node)
        g_string_append(reason, "; nodes have no values, because one has all its CPUs offline and "
                                "may share a package: bring one of them online");
    else if (reason && traffic->lacks_map)
        g_string_append(reason, "; nodes have no values, because it is not known which channel "
                                "serves which: 'hwperf calibrate' finds out");
    return state;
}
