#include "counters/series.h"

#include "util/cpulist.h"
#include "util/each.h"

#include <errno.h>

static bool add_counter(const struct series *series, const struct counter *counter,
                        struct amount *amount)
{
    if (counter->status != COUNTER_COUNTING)
        return false;
    if (!series->event->event.shape.gauge) {
        amount->count += tally_total(&counter->tally);
        return true;
    }
    amount->level += (double)counter->level * counter->encoding.scale;
    /* The kernel's thermal margin is -1 when the sensor has no reading. */
    return counter->level != UINT64_MAX;
}

bool series_value(const struct series *series, const struct place *place, struct amount *amount)
{
    const struct counter *counter = series_counter(series, place);

    *amount = (struct amount){ 0 };
    return counter && add_counter(series, counter, amount);
}

bool series_sum(const struct series *series, const GPtrArray *places, struct amount *amount)
{
    bool any = false;

    *amount = (struct amount){ 0 };
    if (!places || !series->counters->len)
        return false;
    for_each_pointer(const struct place, place, places) {
        const struct counter *counter = series_counter(series, place);

        if (!counter)
            continue;
        if (!counter_is_member(counter))
            amount->count += tally_total(&counter->tally);
        else if (add_counter(series, counter, amount))
            any = true;
        else
            return false;
    }
    return any;
}

/* The first of these that any counter is in gives the event its state. */
static const struct verdict {
    enum counter_status status;
    enum event_state state;
    const char *what;
    const char *why;
} verdicts[] = {
    { COUNTER_FAILED, EVENT_FAILED, "cannot be counted", NULL },
    { COUNTER_STARVED, EVENT_STARVED, "gets no turn",
      "another program has pinned the hardware counters" },
    { COUNTER_PAUSED, EVENT_PAUSED, "paused", "'hwperf pause' has lent out the hardware counters" },
    { COUNTER_STARTING, EVENT_STARTING, "waiting for a turn", NULL },
    { COUNTER_COUNTING, EVENT_COUNTING, "counting", NULL },
    { COUNTER_UNSUPPORTED, EVENT_UNSUPPORTED, "not supported", NULL },
};

/* Writes "cpus 0-3" or "4 units", and returns one of those counters. NULL if there is none. */
static const struct counter *describe_places(const struct series *series,
                                             enum counter_status status, GString *out)
{
    g_autoptr(GArray) cpus = cpulist_new();
    const struct counter *first = NULL;
    unsigned count = 0;

    for_each_pointer(const struct counter, counter, series->counters) {
        if (!counter || counter->status != status)
            continue;
        first = first ?: counter;
        count++;
        if (counter->place->scope == SCOPE_CPU)
            g_array_append_val(cpus, counter->place->cpu);
    }
    if (count == 1) {
        g_string_append(out, first->place->name);
    } else if (cpus->len) {
        cpulist_sort(cpus);
        cpulist_print(cpus, g_string_append(out, "CPUs "));
    } else if (count) {
        g_string_append_printf(out, "%u units", count);
    }
    return first;
}

void series_places(const struct series *series, GString *out)
{
    describe_places(series, COUNTER_STARTING, out);
}

static void describe(const struct series *series, const struct verdict *verdict, unsigned statuses,
                     GString *reason)
{
    g_string_append_printf(reason, "%s on ", verdict->what);

    const struct counter *example = describe_places(series, verdict->status, reason);
    if (verdict->why)
        g_string_append_printf(reason, ": %s", verdict->why);
    else if (verdict->state == EVENT_FAILED || verdict->state == EVENT_UNSUPPORTED)
        open_explain(example->error, g_string_append(reason, ": "));

    if (verdict->state != EVENT_UNSUPPORTED && (statuses & 1U << COUNTER_UNSUPPORTED))
        describe_places(series, COUNTER_UNSUPPORTED, g_string_append(reason, "; absent from "));
    if (statuses & 1U << COUNTER_DEPARTED)
        describe_places(series, COUNTER_DEPARTED,
                        g_string_append(reason, "; offline or no longer chosen: "));
}

static enum event_state because(enum event_state state, const char *text, GString *reason)
{
    if (reason)
        g_string_append(reason, text);
    return state;
}

enum event_state series_state(const struct series *series, GString *reason)
{
    unsigned statuses = 0;

    if (!series->event)
        return because(EVENT_REMOVED, "not in the configuration", reason);
    if (series->event->state != EVENT_COUNTING)
        return because(series->event->state, series->event->reason, reason);
    if (series->out_of_descriptors) {
        if (reason)
            open_explain(EMFILE, reason);
        return EVENT_FAILED;
    }
    if (series_is_dormant(series))
        return because(EVENT_COUNTING,
                       "it opens at its first fetch, so that it costs nothing until then", reason);

    for_each_pointer(const struct counter, counter, series->counters) {
        if (!counter)
            continue;
        /* A group that has run and cannot be starved needs no read, which costs an interrupt. */
        if (counter->status != COUNTER_COUNTING || counter->group->starve_after != UINT64_MAX)
            group_refresh(counter);
        statuses |= 1U << counter->status;
    }
    for (const struct verdict *verdict = verdicts; verdict < verdicts + G_N_ELEMENTS(verdicts);
         verdict++) {
        if (statuses & 1U << verdict->status) {
            if (reason)
                describe(series, verdict, statuses, reason);
            return verdict->state;
        }
    }
    return because(EVENT_UNSUPPORTED, "no CPU that can count it is online and among [agent] cpus",
                   reason);
}

enum source_state source_state_of(enum event_state state)
{
    switch (state) {
    case EVENT_COUNTING:
    case EVENT_STARTING:
        return SOURCE_WORKING;
    case EVENT_UNSUPPORTED:
        return SOURCE_ABSENT;
    case EVENT_PAUSED:
    case EVENT_REMOVED:
        return SOURCE_OFF;
    default:
        return SOURCE_FAILING;
    }
}
