/* One event at one place. It outlives descriptors and plans, so only a gap makes its value fall. */
#pragma once

#include "counters/places.h"
#include "counters/share.h"
#include "plan/opening.h"
#include "util/gaps.h"

enum counter_status {
    /* These two are not members: a total is whole without them. */
    COUNTER_DEPARTED,    /* its CPU is offline, or the plan no longer has it */
    COUNTER_UNSUPPORTED, /* this core type or socket lacks the event */

    COUNTER_STARTING, /* not open yet, or waiting for a turn */
    COUNTER_COUNTING,
    COUNTER_STARVED,
    COUNTER_FAILED,
    COUNTER_PAUSED,
    COUNTER_SPARED, /* an uncore unit that only a nohz_full CPU can read */
};

/* Times are by clock_now. */
struct counter {
    struct tally tally; /* never starts again */
    fixed_point scale;
    struct group *group; /* NULL while it is not open */
    enum counter_status status;
    int error;      /* errno, when unsupported or failed */
    uint64_t level; /* the kernel's latest value, which is all that a gauge has */

    uint64_t zero, raw_zero; /* the tally's total and raw count when its value last started */
    uint64_t gap_at;         /* the end of its latest gap as a member, or 0 */
    uint64_t joined_at;      /* when it became a member, other than by its CPU coming online */
    uint64_t closed_at;      /* since when it has not been open, though a member; or 0 */
    uint64_t idle;           /* enabled time since it last ran */
    bool in_gap;
    bool has_joined;
    struct gaps *gaps; /* its event's */

    const struct place *place;
    struct encoding encoding;
    struct encoding_id id; /* in the current plan */
    unsigned generation;   /* of the last plan that wanted it */
};

static inline bool counter_is_member(const struct counter *counter)
{
    return counter->status > COUNTER_UNSUPPORTED;
}

/* What it has counted since counter_restarted_at. */
static inline uint64_t counter_value(const struct counter *counter)
{
    return tally_total(&counter->tally) - counter->zero;
}

static inline uint64_t counter_restarted_at(const struct counter *counter)
{
    return MAX(counter->gap_at, counter->joined_at);
}

/* For one that a plan wants. If it was left out before, nobody knows what it would have counted. */
void counter_join(struct counter *counter);

/* For one that has just been opened, and was not open before. */
void counter_start(struct counter *counter);

/*
 * Takes an interval of its group, which `share` has judged. Nothing is made up for one that holds
 * a gap, and there is no value until a later one shows that the gap has ended.
 */
void counter_advance(struct counter *counter, struct interval interval, const struct share *share,
                     bool holds_gap);

/* For a counter that has not been open since `closed_at`, or will count something else. */
void counter_stop(struct counter *counter, enum counter_status status, uint64_t closed_at);

/* For one that is not open and should be. The gap lasts until counter_start. */
void counter_begin_gap(struct counter *counter);

/* Brings that gap's missed time up to now, unless the counter has never counted. */
void counter_count_missed(struct counter *counter);
