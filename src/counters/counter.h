/* One event at one place. It outlives descriptors and plans, which is why its total never falls. */
#pragma once

#include "counters/correction.h"
#include "counters/places.h"
#include "opener/open.h"

enum counter_status {
    /* These two are not members: a total is whole without them. */
    COUNTER_DEPARTED,    /* its CPU is offline, or the plan no longer has it */
    COUNTER_UNSUPPORTED, /* this core type or socket lacks the event */

    COUNTER_STARTING, /* not open yet, or waiting for a turn */
    COUNTER_COUNTING,
    COUNTER_STARVED,
    COUNTER_FAILED,
    COUNTER_PAUSED,
};

struct counter {
    struct tally tally;
    fixed_point scale;
    struct group *group; /* NULL while it is not open */
    enum counter_status status;
    int error;      /* errno, when unsupported or failed */
    uint64_t level; /* the kernel's latest value, which is all that a gauge has */

    const struct place *place;
    struct encoding encoding;
    struct encoding_id id; /* in the current plan */
    unsigned generation;   /* of the last plan that wanted it */
};

static inline bool counter_is_member(const struct counter *counter)
{
    return counter->status > COUNTER_UNSUPPORTED;
}

/* `patience` is how long it may go without running before that is an outage, not rotation. */
void counter_advance(struct counter *counter, struct interval interval, uint64_t patience);

/* Takes an interval that may hold an outage, and has no value until a turn or `is_outage` tells. */
void counter_hold(struct counter *counter, struct interval interval, bool is_outage);

/* For a counter that is no longer open, or will count something else. */
void counter_stop(struct counter *counter, enum counter_status status);
