#include "sources/bandwidth/traffic.h"

#include "util/each.h"

#define NAMED_CHANNEL_LIMIT 8

struct flow {
    GPtrArray *channels;
    struct sum sums[TRAFFIC_FIGURES];
    bool had_channels; /* under the last plan */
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

static bool is_part_of(const struct channel_counter *member, enum traffic_figure figure)
{
    return figure == TRAFFIC_READ    ? member->direction == DIRECTION_READ
           : figure == TRAFFIC_WRITE ? member->direction == DIRECTION_WRITE
                                     : true;
}

/* As of the counters' last readings. */
static struct addition add_up(struct flow *flow, enum traffic_figure figure)
{
    struct addition addition = addition_begin(&flow->sums[figure]);

    for_each_pointer(const struct channel, channel, flow->channels)
        for_each_item(const struct channel_counter, member, channel->counters)
            if (is_part_of(member, figure))
                addition_add(&addition, member->counter,
                             figure == TRAFFIC_COUNT ? 1 : member->bytes_per_count);
    return addition;
}

/* A socket may lack a box that the others have. */
static bool exists(const struct channel *channel)
{
    for_each_item(const struct channel_counter, member, channel->counters)
        if (counter_is_member(member->counter))
            return true;
    return false;
}

bool flow_value(struct flow *flow, enum traffic_figure figure, uint64_t *value)
{
    bool any = false;

    if (!flow)
        return false;
    for_each_pointer(const struct channel, channel, flow->channels) {
        for_each_item(const struct channel_counter, member, channel->counters) {
            if (!is_part_of(member, figure))
                continue;
            group_refresh(member->counter);
            if (member->counter->status == COUNTER_COUNTING)
                any = true;
            else if (exists(channel))
                return false;
        }
    }

    const struct addition addition = add_up(flow, figure);
    *value = addition_end(&addition, false);
    return any;
}

uint64_t flow_restarted_at(const struct flow *flow, enum traffic_figure figure)
{
    return flow ? flow->sums[figure].restarted_at : 0;
}

struct flow *traffic_flow(const struct traffic *traffic, enum level level, int number)
{
    return g_hash_table_lookup(traffic->by_place, level_key(level, (unsigned)number));
}

struct flow *traffic_channel_flow(const struct traffic *traffic, const char *name)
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
        join(traffic, traffic->by_place, level_key(LEVEL_MACHINE, 0), channel);
        if (located)
            join(traffic, traffic->by_place, level_key(LEVEL_PACKAGE, (unsigned)channel->package),
                 channel);
        if (channel->node != NOWHERE && (channel->assigned || !may_lack_channels(traffic, channel)))
            join(traffic, traffic->by_place, level_key(LEVEL_NODE, (unsigned)channel->node),
                 channel);
        else
            traffic->lacks_map = true;
    }
    traffic->lacks_map &= !memory_of(counters_plan(traffic->counters))->assignments->len;
}

/* A figure keeps its value while its channels are exchanged. */
static void release_channels(struct flow *flow)
{
    for (enum traffic_figure figure = 0; figure < TRAFFIC_FIGURES; figure++) {
        const struct addition addition = add_up(flow, figure);

        addition_end(&addition, false);
        flow->sums[figure].zero -= addition.total;
    }
    flow->had_channels = flow->channels->len > 0;
    g_ptr_array_set_size(flow->channels, 0);
}

static void take_up_channels(struct flow *flow)
{
    for (enum traffic_figure figure = 0; figure < TRAFFIC_FIGURES; figure++) {
        const struct addition addition = add_up(flow, figure);

        flow->sums[figure].zero += addition.total;
        addition_end(&addition, !flow->had_channels);
    }
}

void traffic_replan(struct traffic *traffic)
{
    for_each_pointer(struct flow, flow, traffic->flows)
        release_channels(flow);
    g_ptr_array_unref(traffic->channels);
    traffic->channels = channels_find(traffic->counters);
    join_flows(traffic);
    for_each_pointer(struct flow, flow, traffic->flows)
        take_up_channels(flow);
}

/* A channel that fails for another cause looks the same, and then its traffic is left out. */
static void name_absent_channels(const struct traffic *traffic, GString *reason)
{
    unsigned count = 0;

    for_each_pointer(const struct channel, channel, traffic->channels)
        if (!exists(channel) && count++ < NAMED_CHANNEL_LIMIT)
            g_string_append_printf(reason, "%s%s", count == 1 ? "; without " : ", ", channel->name);
    if (count > NAMED_CHANNEL_LIMIT)
        g_string_append_printf(reason, " and %u more", count - NAMED_CHANNEL_LIMIT);
    if (count)
        g_string_append(reason, ", " TAKEN_AS_NOT_FITTED);
}

enum source_state traffic_state(const struct traffic *traffic, GString *reason)
{
    const struct plan *plan = counters_plan(traffic->counters);
    enum source_state state = plan->parts[SOURCE_BANDWIDTH].state;
    bool undirected = false;

    reason_add(reason, "%s", plan->parts[SOURCE_BANDWIDTH].reason);
    for_each_item(const struct traffic_event, event, memory_of(plan)->events) {
        const struct series *series =
            counters_series(traffic->counters, planned(plan, event)->name);

        undirected = event->direction == DIRECTION_BOTH;
        state = source_state_of(series_state(series, NULL));
        if (state == SOURCE_WORKING)
            continue;
        reason_add(reason, ": %s: ", series->event->spec);
        series_state(series, reason);
        return state;
    }
    if (reason)
        name_absent_channels(traffic, reason);
    if (undirected)
        reason_add(reason, "; it cannot tell reads from writes, so only totals have values");
    if (traffic->lacks_map && !plan->topology->knows_nodes)
        reason_add(reason, "; nodes have no values, because one has all its CPUs offline and "
                           "may share a package: bring one of them online");
    else if (traffic->lacks_map)
        reason_add(reason, "; nodes have no values, because it is not known which channel "
                           "serves which: 'hwperf calibrate' finds out");
    return state;
}
