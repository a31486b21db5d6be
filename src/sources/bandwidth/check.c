#include "sources/bandwidth/check.h"

#include "util/each.h"

static void add_peak(GString *out, const struct peak *peak)
{
    g_autofree char *name =
        peak->level == LEVEL_MACHINE
            ? g_strdup("all")
            : g_strdup_printf(peak->level == LEVEL_NODE ? "node%d" : "package%d", peak->number);

    checkup_row(out, "%.1f GB/s, from %s", name, (double)peak->bytes_per_second / 1e9,
                peak->origin);
}

void bandwidth_check(const struct plan *plan, const struct traffic *traffic,
                     struct checkup *checkup)
{
    const struct memory_plan *memory = memory_of(plan);
    const GPtrArray *channels = traffic_channels(traffic);
    g_autoptr(GString) reason = g_string_new(NULL);
    const enum source_state state = traffic_state(traffic, reason);
    GString *out = checkup->details;

    g_string_append(out, memory->events->len ? "Bandwidth events\n" : "");
    for_each_item(const struct traffic_event, event, memory->events)
        checkup_row(out, "%s x %u bytes", direction_keys[event->direction],
                    planned(plan, event)->spec, event->bytes_per_count);
    g_string_append(out, channels->len ? "Memory channels\n" : "");
    for_each_pointer(const struct channel, channel, channels) {
        g_autofree char *node = g_strdup_printf("node%d", channel->node);

        checkup_row(out, "%s", channel->node == NOWHERE ? "no known node" : node, channel->name);
    }
    g_string_append(out, memory->peaks->len ? "Peak bandwidth\n" : "");
    for (enum level level = LEVEL_NODE; level <= LEVEL_MACHINE; level++)
        for_each_item(const struct peak, peak, memory->peaks)
            if (peak->level == level)
                add_peak(out, peak);
    checkup_source(checkup, "bandwidth", state, reason->str);
}
