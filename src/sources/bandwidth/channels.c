#include "sources/bandwidth/channels.h"

#include "util/cpulist.h"
#include "util/each.h"

#include <fnmatch.h>

static void channel_free(void *data)
{
    struct channel *channel = data;

    g_free(channel->name);
    g_array_unref(channel->counters);
    g_free(channel);
}

/* Boxes may each name one CPU of their own node, which only shows when they are seen together. */
static GArray *joint_cpumask(const struct plan *plan)
{
    GArray *cpus = cpulist_new();

    for_each_item(const struct traffic_event, event, memory_of(plan)->events) {
        for_each_item(const struct encoding, encoding, planned(plan, event)->event.encodings) {
            const GArray *own = plan_pmu(plan, encoding)->cpus;

            g_array_append_vals(cpus, own->data, own->len);
        }
    }
    return cpus;
}

static char *name_of(const struct traffic_event *event, const struct pmu *pmu,
                     const struct place *place)
{
    /* Where a PMU's one CPU tells nothing, neither does the package in its unit's name. */
    const char *unit = place->package == NOWHERE && pmu->cpus->len == 1 ? pmu->name : place->name;
    g_autoptr(GString) name = g_string_new(unit);

    /* POWER8's first interface has one PMU for a channel's reads and another for its writes. */
    g_string_replace(name, "_Read_BW", "", 1);
    g_string_replace(name, "_Write_BW", "", 1);
    return g_strjoin("::", name->str, *event->channel ? event->channel : NULL, NULL);
}

struct channel_finder {
    const struct plan *plan;
    GPtrArray *channels;
    GHashTable *by_name;
    GArray *cpumask;
};

static void add_counter(struct channel_finder *finder, const struct traffic_event *event,
                        const struct counter *counter)
{
    const struct topology *topology = finder->plan->topology;
    const struct place *place = counter->place;
    g_autofree char *name = name_of(event, plan_pmu(finder->plan, &counter->encoding), place);
    struct channel *channel = g_hash_table_lookup(finder->by_name, name);

    if (!channel) {
        const struct cpu *cpu = topology_cpu(topology, place->opened_on);

        channel = g_new(struct channel, 1);
        *channel = (struct channel){
            .name = g_steal_pointer(&name),
            .pmu = place->pmu,
            .node = place->package == NOWHERE
                        ? NOWHERE
                        : topology_node_of_unit(topology, finder->cpumask, cpu),
            .package = place->package,
            .counters = g_array_new(FALSE, FALSE, sizeof(struct channel_counter)),
        };
        g_ptr_array_add(finder->channels, channel);
        g_hash_table_insert(finder->by_name, channel->name, channel);
    }
    g_array_append_vals(
        channel->counters,
        &(struct channel_counter){ counter, event->direction, event->bytes_per_count }, 1);
}

static bool apply(const struct plan *plan, const struct assignment *assignment,
                  const GPtrArray *channels, GError **error)
{
    const int package = topology_package_of_node(plan->topology, assignment->node);
    bool any = false;

    for_each_pointer(struct channel, channel, channels) {
        if (fnmatch(assignment->pattern, channel->name, 0) != 0)
            continue;
        if (channel->assigned && channel->node != assignment->node)
            return fail(error, ERROR_INVALID, "%s already belongs to node%d", channel->name,
                        channel->node);
        if (channel->package != NOWHERE && package != NOWHERE && channel->package != package)
            return fail(error, ERROR_INVALID, "%s is not in node%d's package, package%d",
                        channel->name, assignment->node, package);
        channel->assigned = any = true;
        channel->node = assignment->node;
        channel->package = channel->package == NOWHERE ? package : channel->package;
    }
    /* The channels of a package that is offline are gone, and rightly match nothing. */
    return any || !assignment->line || !topology_node_is_online(plan->topology, assignment->node) ||
           fail(error, ERROR_INVALID, "'%s' matches no channel; 'hwperf check' lists them",
                assignment->pattern);
}

static void apply_assignments(const struct plan *plan, const GPtrArray *channels)
{
    for_each_item(const struct assignment, assignment, memory_of(plan)->assignments) {
        g_autoptr(GError) error = NULL;

        if (apply(plan, assignment, channels, &error))
            continue;
        plan_complain(plan, assignment->line, "%s", error->message);
        for_each_pointer(struct channel, channel, channels)
            channel->node = NOWHERE;
        return;
    }
    /* A node that has a map has no other channels. */
    for_each_item(const struct assignment, assignment, memory_of(plan)->assignments)
        for_each_pointer(struct channel, channel, channels)
            if (!channel->assigned && channel->node == assignment->node)
                channel->node = NOWHERE;
}

GPtrArray *channels_find(struct counters *counters)
{
    const struct plan *plan = counters_plan(counters);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) cpumask = joint_cpumask(plan);
    struct channel_finder finder = { plan, g_ptr_array_new_with_free_func(channel_free), by_name,
                                     cpumask };

    for_each_item(const struct traffic_event, event, memory_of(plan)->events) {

        const struct series *series = counters_series(counters, planned(plan, event)->name);
        if (series->out_of_descriptors) {
            g_ptr_array_set_size(finder.channels, 0);
            break;
        }
        for_each_pointer(const struct counter, counter, series->counters)
            if (counter && counter->status != COUNTER_DEPARTED)
                add_counter(&finder, event, counter);
    }
    if (finder.channels->len)
        apply_assignments(plan, finder.channels);
    return finder.channels;
}
