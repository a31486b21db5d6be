/*
 * One event's counters at every place, and the values made from them. Each function reads the
 * groups that it needs, unless they have been read since counters_begin_round.
 */
#pragma once

#include "counters/group.h"
#include "counters/sum.h"

/* Why a unit that gives EINVAL, while its like on another socket opens, is no member. */
#define TAKEN_AS_NOT_FITTED "taken as not fitted because the kernel refuses to open it there"

struct series {
    const struct planned_event *event; /* NULL while the plan lacks it */
    bool out_of_descriptors;
    const GString *why_paused;
    GPtrArray *counters; /* by place index, with holes */
    GHashTable *sums;    /* struct sum, by level_key; NULL until one is asked for */
    struct gaps gaps;    /* up to date after series_state */
};

struct amount {
    uint64_t count; /* corrected and scaled */
    uint64_t restarted_at;
    double level; /* for a gauge */
};

struct series *series_new(void);
void series_free(struct series *series);

/* The counter at `place`, as it was last read. A new one is COUNTER_DEPARTED. */
struct counter *series_make_counter(struct series *series, const struct place *place);

/* The counter at `place`, up to date, or NULL. */
static inline const struct counter *series_counter(const struct series *series,
                                                   const struct place *place)
{
    const struct counter *counter = place && place->index < series->counters->len
                                        ? series->counters->pdata[place->index]
                                        : NULL;

    if (counter)
        group_refresh(counter);
    return counter;
}

/* False unless the event is counting at `place`, which may be NULL. */
bool series_value(const struct series *series, const struct place *place, struct amount *amount);

/* The total over that part of `places`. False if there is no member, or one is not counting. */
bool series_sum(struct series *series, const struct places *places, enum level level,
                unsigned number, struct amount *amount);

/* The state of its worst member, and in `reason`, which may be NULL, where and why. */
enum event_state series_state(const struct series *series, GString *reason);

/* Whether any of its counters shares the hardware with others. It reads no group. */
bool series_takes_turns(const struct series *series);

/* Appends where it is yet to be opened: "CPUs 0-3", or "8 units". */
void series_places(const struct series *series, GString *out);

/* What a source is, whose only event is in `state`. */
enum source_state source_state_of(enum event_state state);
