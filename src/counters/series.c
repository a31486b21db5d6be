#include "counters/series.h"

#include "util/cpulist.h"
#include "util/each.h"

#include <errno.h>

struct series *series_new(void)
{
    struct series *series = g_new0(struct series, 1);

    series->counters = g_ptr_array_new_with_free_func(g_free);
    return series;
}

void series_free(struct series *series)
{
    g_ptr_array_unref(series->counters);
    g_clear_pointer(&series->sums, g_hash_table_unref);
    g_free(series);
}

struct counter *series_make_counter(struct series *series, const struct place *place)
{
    GPtrArray *counters = series->counters;

    if (place->index >= counters->len)
        g_ptr_array_set_size(counters, (int)place->index + 1);
    if (!counters->pdata[place->index])
        counters->pdata[place->index] =
            g_memdup2(&(struct counter){ .place = place }, sizeof(struct counter));
    return counters->pdata[place->index];
}

/* Whether it has a value. A gauge's is added to `amount`. */
static bool take_level(const struct series *series, const struct counter *counter,
                       struct amount *amount)
{
    if (counter->status != COUNTER_COUNTING)
        return false;
    if (!series->event->event.shape.gauge)
        return true;
    amount->level += (double)counter->level * counter->encoding.scale;
    /* The kernel's thermal margin is -1 when the sensor has no reading. */
    return counter->level != UINT64_MAX;
}

bool series_value(const struct series *series, const struct place *place, struct amount *amount)
{
    const struct counter *counter = series_counter(series, place);

    *amount = (struct amount){ 0 };
    if (!counter)
        return false;
    amount->count = counter_value(counter);
    amount->restarted_at = counter_restarted_at(counter);
    return take_level(series, counter, amount);
}

static struct sum *sum_at(struct series *series, void *key)
{
    series->sums = series->sums ?: g_hash_table_new_full(NULL, NULL, NULL, g_free);

    struct sum *sum = g_hash_table_lookup(series->sums, key);
    if (!sum)
        g_hash_table_insert(series->sums, key, sum = g_new0(struct sum, 1));
    return sum;
}

bool series_sum(struct series *series, const struct places *places, enum level level,
                unsigned number, struct amount *amount)
{
    const GPtrArray *within = places_within(places, level, number);

    *amount = (struct amount){ 0 };
    if (!within || !series->counters->len)
        return false;

    struct addition addition = addition_begin(sum_at(series, level_key(level, number)));
    for_each_pointer(const struct place, place, within) {
        const struct counter *counter = series_counter(series, place);

        if (!counter)
            continue;
        if (counter_is_member(counter) && !take_level(series, counter, amount))
            return false;
        addition_add(&addition, counter, 1);
    }
    amount->count = addition_end(&addition, false);
    amount->restarted_at = addition.sum->restarted_at;
    return addition.has_old_member || addition.has_new_member;
}

/* The first of these that any counter is in gives the event its state. */
static const struct diagnosis {
    enum counter_status status;
    enum event_state state;
    const char *what;
    const char *why;
} diagnoses[] = {
    { COUNTER_FAILED, EVENT_FAILED, "cannot be counted", NULL },
    { COUNTER_STARVED, EVENT_STARVED, "gets no turn",
      "another program has pinned the hardware counters" },
    { COUNTER_PAUSED, EVENT_PAUSED, "paused", NULL },
    { COUNTER_SPARED, EVENT_REMOVED, "left out",
      "only a nohz_full CPU can read it; " TO_COUNT_NOHZ_FULL },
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

bool series_takes_turns(const struct series *series)
{
    for_each_pointer(const struct counter, counter, series->counters)
        if (counter && counter->group && ratio_takes_turns(counter->group->share.ratio))
            return true;
    return false;
}

void series_places(const struct series *series, GString *out)
{
    describe_places(series, COUNTER_STARTING, out);
}

static void describe(const struct series *series, const struct diagnosis *diagnosis,
                     unsigned statuses, GString *reason)
{
    g_string_append_printf(reason, "%s on ", diagnosis->what);

    const struct counter *example = describe_places(series, diagnosis->status, reason);
    if (diagnosis->why)
        g_string_append_printf(reason, ": %s", diagnosis->why);
    else if (diagnosis->state == EVENT_PAUSED)
        g_string_append_printf(reason, ": %s", series->why_paused->str);
    else if (diagnosis->state == EVENT_FAILED || diagnosis->state == EVENT_UNSUPPORTED)
        open_explain(example->error, FOR_COUNTING, g_string_append(reason, ": "));

    if (diagnosis->state != EVENT_UNSUPPORTED && (statuses & 1U << COUNTER_UNSUPPORTED) &&
        describe_places(series, COUNTER_UNSUPPORTED, g_string_append(reason, "; absent from "))
                ->error == EINVAL)
        g_string_append(reason, ", " TAKEN_AS_NOT_FITTED);
    if (statuses & 1U << COUNTER_DEPARTED)
        describe_places(series, COUNTER_DEPARTED,
                        g_string_append(reason, "; offline or no longer chosen: "));
    if (series->event->reason)
        g_string_append_printf(reason, "; %s", series->event->reason);
}

enum event_state series_state(const struct series *series, GString *reason)
{
    unsigned statuses = 0;

    if (!series->event)
        return because(EVENT_REMOVED, reason, "not in the configuration");
    if (series->event->state != EVENT_COUNTING)
        return because(series->event->state, reason, "%s", series->event->reason);
    if (series->out_of_descriptors) {
        if (reason)
            open_explain(EMFILE, FOR_COUNTING, reason);
        return EVENT_FAILED;
    }

    for_each_pointer(struct counter, counter, series->counters) {
        if (!counter)
            continue;
        /* A group that has run and cannot be starved needs no read, which costs an interrupt. */
        if (counter->status != COUNTER_COUNTING || counter->group->share.starve_after != NEVER)
            group_refresh(counter);
        counter_count_missed(counter);
        statuses |= 1U << counter->status;
    }
    for (const struct diagnosis *diagnosis = diagnoses;
         diagnosis < diagnoses + G_N_ELEMENTS(diagnoses); diagnosis++) {
        if (statuses & 1U << diagnosis->status) {
            if (reason)
                describe(series, diagnosis, statuses, reason);
            return diagnosis->state;
        }
    }
    return because(EVENT_UNSUPPORTED, reason,
                   "no CPU that can count it is online and among [agent] cpus");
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
