#include "sources/events/summary.h"

#include "util/each.h"

enum source_state events_summary(struct counters *counters, GString *reason)
{
    unsigned in_state[SOURCE_FAILING + 1] = { 0 };
    const struct series *worst = NULL;
    enum source_state worst_state = SOURCE_WORKING;
    unsigned total = 0;

    for_each_pointer(const struct planned_event, event, counters_plan(counters)->events) {
        if (!event->is_named)
            continue;

        const struct series *series = counters_series(counters, event->name);
        /* An invalid event is the configuration's failure, not the counters'. */
        const enum source_state state = event->state == EVENT_INVALID
                                            ? SOURCE_ABSENT
                                            : source_state_of(series_state(series, NULL));
        total++;
        in_state[state]++;
        if (state > worst_state) {
            worst_state = state;
            worst = series;
        }
    }

    if (!total)
        return because(SOURCE_OFF, reason, "no preset or [events] line names an event");
    reason_add(reason, "%u of %u events counting", in_state[SOURCE_WORKING], total);
    if (reason && worst) {
        reason_add(reason, "; %s: ", worst->event->name);
        series_state(worst, reason);
    }
    if (in_state[SOURCE_FAILING])
        return SOURCE_FAILING;
    return in_state[SOURCE_WORKING] ? SOURCE_WORKING : worst_state;
}

static void check_event(const struct plan *plan, const struct series *series,
                        struct checkup *checkup)
{
    const struct planned_event *event = series->event;
    g_autoptr(GString) reason = g_string_new(NULL);
    const enum event_state state = series_state(series, reason);
    const bool planned = state == EVENT_STARTING && !checkup->has_opened;

    if (state == EVENT_FAILED && event->line)
        g_ptr_array_add(checkup->faults, event->state == EVENT_FAILED
                                             ? g_strdup(reason->str)
                                             : g_strdup_printf("%s:%u: %s", plan->config_path,
                                                               event->line, reason->str));
    if (planned)
        series_places(series, g_string_assign(reason, "on "));
    if (event->event.has_shape && event->event.shape.unit != UNIT_COUNT)
        reason_add(reason, ", in %s", unit_name(event->event.shape.unit));
    checkup_row(checkup->details, "%-11s %s: %s", event->name,
                planned ? "planned" : event_state_name(state), event->spec, reason->str);
}

void events_check(struct counters *counters, struct checkup *checkup)
{
    const struct plan *plan = counters_plan(counters);

    g_string_append(checkup->details, "Events\n");
    for_each_pointer(const struct planned_event, event, plan->events)
        if (event->is_named && event->state != EVENT_INVALID)
            check_event(plan, counters_series(counters, event->name), checkup);
}
