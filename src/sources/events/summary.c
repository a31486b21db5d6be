#include "sources/events/summary.h"

#include "sources/events/planning.h"
#include "sources/numbers.h"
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

static bool name_tells_spec(const struct planned_event *event)
{
    g_autofree char *as_name = g_strdelimit(g_strdup(event->spec), "-", '_');

    return g_str_equal(as_name, event->name);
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
    if (event->event.has_shape && event->event.shape.unit != UNIT_COUNT &&
        source_state_of(state) == SOURCE_WORKING)
        reason_add(reason, ", in %s", unit_name(event->event.shape.unit));

    const char *rest = checkup_without_state(reason->str, state);
    /* Where an event counts is no reason, and is worth seeing on each row. */
    g_autofree char *why = state == EVENT_COUNTING || planned
                               ? g_strdup(rest)
                               : checkup_once(checkup, event->name, rest);
    g_autofree char *text =
        name_tells_spec(event)
            ? g_strdup(why)
            : g_strconcat(event->spec, g_str_has_prefix(why, "on ") ? " " : ": ", why, NULL);
    checkup_state_row(checkup->details, event->name, planned ? "planned" : event_state_name(state),
                      text);
}

/* Appends "[events NAME]" for each name of the processor. */
static void list_headings(const struct plan *plan, const char *between, GString *out)
{
    g_auto(GStrv) names = g_strsplit(plan->topology->processor.names, " ", -1);

    for (char **name = names; *name; name++)
        g_string_append_printf(out, "%s[events %s]", name == names ? "" : between, *name);
}

static void check_headings(const struct plan *plan, GString *out)
{
    const struct events_details *details = plan->parts[SOURCE_COUNTERS].details;
    g_autoptr(GString) headings = g_string_new(NULL);

    list_headings(plan, " ", headings);
    g_string_append(out, "Headings that fit\n");
    checkup_row(out, "[events]%s%s", "this machine", headings->len ? " " : "", headings->str);
    for_each_item(const struct fitting_heading, heading, details->headings) {
        g_autofree char *place = g_strdup_printf("line %u", heading->line);

        checkup_row(out, "[events %s]", place, heading->processors);
    }
}

GPtrArray *events_warnings(const struct plan *plan)
{
    const struct events_details *details = plan->parts[SOURCE_COUNTERS].details;
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) headings = g_string_new(NULL);

    list_headings(plan, " or ", headings);
    for_each_item(const struct unguarded_code, code, details->codes)
        g_ptr_array_add(
            warnings, g_strdup_printf("%s:%u: '%s' is a raw code, which counts an unrelated event "
                                      "on another vendor's processor; put it under %s",
                                      plan->config_path, code->line, code->name,
                                      headings->len ? headings->str : "[events VENDOR]"));
    return warnings;
}

void events_check(struct counters *counters, struct checkup *checkup)
{
    const struct plan *plan = counters_plan(counters);

    check_headings(plan, checkup->details);
    g_string_append(checkup->details, "Events\n");
    for_each_pointer(const struct planned_event, event, plan->events)
        if (event->is_named && event->state != EVENT_INVALID)
            check_event(plan, counters_series(counters, event->name), checkup);
}
