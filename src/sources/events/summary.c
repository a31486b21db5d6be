#include "sources/events/summary.h"

#include "util/each.h"

enum source_state counters_summary(struct counters *counters, GString *reason)
{
    unsigned in_state[SOURCE_FAILING + 1] = { 0 };
    const struct series *worst = NULL;
    enum source_state worst_state = SOURCE_WORKING;
    unsigned total = 0;

    for_each_pointer(const struct planned_event, event, counters_plan(counters)->events) {
        if (event->purpose != PURPOSE_NAMED)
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

    if (reason && !total)
        g_string_append(reason, "no preset or [events] line names an event");
    else if (reason)
        g_string_append_printf(reason, "%u of %u events counting", in_state[SOURCE_WORKING], total);
    if (reason && worst) {
        g_string_append_printf(reason, "; %s: ", worst->event->name);
        series_state(worst, reason);
    }

    if (in_state[SOURCE_FAILING])
        return SOURCE_FAILING;
    if (in_state[SOURCE_WORKING])
        return SOURCE_WORKING;
    return total ? worst_state : SOURCE_OFF;
}
