#include "sources/bandwidth/check.h"

#include "util/each.h"

static char *name_of(enum level level, int number)
{
    return level == LEVEL_MACHINE
               ? g_strdup("all")
               : g_strdup_printf(level == LEVEL_NODE ? "node%d" : "package%d", number);
}

static void add_events(const struct plan *plan, GString *out)
{
    const char *previous = "";

    for_each_item(const struct traffic_event, event, memory_of(plan)->events) {
        const char *direction = direction_keys[event->direction];

        g_string_append(out, *previous ? "" : "Bandwidth events\n");
        checkup_row(out, "%s x %u bytes", g_str_equal(direction, previous) ? "" : direction,
                    planned(plan, event)->spec, event->bytes_per_count);
        previous = direction;
    }
}

/* Those of no known node come last. */
static int by_node_then_package(const void *left, const void *right)
{
    const struct channel *a = *(const struct channel *const *)left;
    const struct channel *b = *(const struct channel *const *)right;

    if (a->node != b->node)
        return (unsigned)a->node < (unsigned)b->node ? -1 : 1;
    return (a->package > b->package) - (a->package < b->package);
}

static void add_channels(const GPtrArray *channels, GString *out)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    const struct channel *previous = NULL;

    for_each_pointer(struct channel, channel, channels)
        g_ptr_array_add(sorted, channel);
    g_ptr_array_sort(sorted, by_node_then_package);
    for_each_pointer(const struct channel, channel, sorted) {
        g_autofree char *node = channel->node == NOWHERE ? g_strdup("no known node")
                                                         : name_of(LEVEL_NODE, channel->node);

        g_string_append(out, previous ? "" : "Memory channels\n");
        checkup_row(out, "%s", previous && previous->node == channel->node ? "" : node,
                    channel->name);
        previous = channel;
    }
}

static void add_peak(const struct peak *peak, const struct checkup *checkup)
{
    g_autofree char *name = name_of(peak->level, peak->number);
    g_autofree char *from = g_strconcat("from ", peak->origin, NULL);
    g_autofree char *origin = checkup_once(checkup, name, from);

    checkup_row(checkup->details, "%.1f GB/s, %s", name, (double)peak->bytes_per_second / 1e9,
                origin);
}

static void add_missing_peak(const struct missing_peak *missing, const struct checkup *checkup)
{
    g_autofree char *name = name_of(missing->level, missing->number);
    g_autofree char *why = checkup_once(checkup, name, missing->reason);

    checkup_row(checkup->details, "none: %s", name, why);
}

static void add_peaks(const struct memory_plan *memory, const struct checkup *checkup)
{
    if (memory->peaks->len + memory->missing_peaks->len)
        g_string_append(checkup->details, "Peak bandwidth\n");
    for (enum level level = LEVEL_NODE; level <= LEVEL_MACHINE; level++) {
        for_each_item(const struct peak, peak, memory->peaks)
            if (peak->level == level)
                add_peak(peak, checkup);
        for_each_item(const struct missing_peak, missing, memory->missing_peaks)
            if (missing->level == level)
                add_missing_peak(missing, checkup);
    }
}

void bandwidth_check(const struct plan *plan, const struct traffic *traffic,
                     struct checkup *checkup)
{
    const struct memory_plan *memory = memory_of(plan);
    g_autoptr(GString) reason = g_string_new(NULL);
    const enum source_state state = traffic_state(traffic, reason);

    add_events(plan, checkup->details);
    add_channels(traffic_channels(traffic), checkup->details);
    /* Nobody misses the peak of traffic that cannot be counted. */
    if (memory->events->len || memory->peaks->len)
        add_peaks(memory, checkup);
    checkup_source(checkup, "bandwidth", state, reason->str);
}
