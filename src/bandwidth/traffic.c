#include "bandwidth/traffic.h"

#include "util/each.h"

GPtrArray *traffic_terms(struct counters *counters)
{
    GPtrArray *terms = g_ptr_array_new();

    for_each_pointer(const struct planned_event, event, counters_plan(counters)->events)
        if (event->bytes_per_count)
            g_ptr_array_add(terms, counters_series(counters, event->name));
    return terms;
}

static bool belongs_to(enum traffic_figure figure, enum purpose purpose)
{
    return figure == TRAFFIC_READ    ? purpose == PURPOSE_READS
           : figure == TRAFFIC_WRITE ? purpose == PURPOSE_WRITES
                                     : true;
}

bool traffic_sum(const GPtrArray *terms, const GPtrArray *places, enum traffic_figure figure,
                 uint64_t *sum)
{
    bool any = false;

    *sum = 0;
    for_each_pointer(const struct series, series, terms) {
        struct amount amount;

        if (!belongs_to(figure, series->event->purpose))
            continue;
        if (!series_sum(series, places, &amount))
            return false;
        *sum += amount.count * (figure == TRAFFIC_COUNT ? 1 : series->event->bytes_per_count);
        any = true;
    }
    return any;
}

static bool every_channel_has_node(const struct series *series)
{
    for_each_pointer(const struct counter, counter, series->counters)
        if (counter && counter_is_member(counter) && counter->place->node == NOWHERE)
            return false;
    return true;
}

enum source_state traffic_state(struct counters *counters, GString *reason)
{
    const struct plan *plan = counters_plan(counters);
    g_autoptr(GPtrArray) terms = traffic_terms(counters);
    g_autoptr(GString) detail = g_string_new(NULL);
    enum source_state state = plan->bandwidth_state;

    for_each_pointer(const struct series, series, terms) {
        const enum event_state term = series_state(series, g_string_truncate(detail, 0));

        if (term != EVENT_COUNTING) {
            state = source_state_of(term);
            break;
        }
    }
    if (!reason)
        return state;
    g_string_append(reason, plan->bandwidth_reason);
    if (terms->len)
        g_string_append_printf(reason, ": %s", detail->str);
    if (terms->len && !every_channel_has_node(terms->pdata[0]))
        g_string_append(reason, "; a package has several NUMA nodes and it is not known which "
                                "channel serves which, so only packages have values");
    return state;
}
