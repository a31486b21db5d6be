#include "sources/bandwidth/check.h"

#include "util/each.h"
#include "util/wrap.h"

#define REASON_COLUMN 23 /* where checkup_row's text begins */

static char *name_of(enum level level, int number)
{
    return level == LEVEL_MACHINE
               ? g_strdup("all")
               : g_strdup_printf(level == LEVEL_NODE ? "node%d" : "package%d", number);
}

static void add_peak(GString *out, const struct peak *peak)
{
    g_autofree char *name = name_of(peak->level, peak->number);

    checkup_row(out, "%.1f GB/s, from %s", name, (double)peak->bytes_per_second / 1e9,
                peak->origin);
}

/* Most share their reason, which is given once. */
static void add_missing_peak(GString *out, const GArray *all, const struct missing_peak *missing)
{
    const struct missing_peak *first = &g_array_index(all, struct missing_peak, 0);

    while (!g_str_equal(first->reason, missing->reason))
        first++;

    g_autofree char *name = name_of(missing->level, missing->number);
    g_autofree char *first_name = name_of(first->level, first->number);
    g_string_append_printf(out, "  %-*s%s", REASON_COLUMN - 2, name,
                           first == missing ? "none: " : "none, as for ");
    wrap_append(out, first == missing ? missing->reason : first_name, REASON_COLUMN);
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
    g_string_append(out, memory->peaks->len + memory->missing_peaks->len ? "Peak bandwidth\n" : "");
    for (enum level level = LEVEL_NODE; level <= LEVEL_MACHINE; level++) {
        for_each_item(const struct peak, peak, memory->peaks)
            if (peak->level == level)
                add_peak(out, peak);
        for_each_item(const struct missing_peak, missing, memory->missing_peaks)
            if (missing->level == level)
                add_missing_peak(out, memory->missing_peaks, missing);
    }
    checkup_source(checkup, "bandwidth", state, reason->str);
}
