/*
 * A total of counters. It keeps what departed members contributed, and starts again from zero after
 * any member's gap, or after a time with no member.
 */
#pragma once

#include "counters/counter.h"

/* All zeros at first. Times are by clock_now. */
struct sum {
    uint64_t zero; /* modulo 2^64 */
    uint64_t restarted_at;
    uint64_t newest_gap, newest_join; /* that it has taken into account */
};

/* For a table of the sums of nodes, packages and the machine. */
static inline void *level_key(enum level level, unsigned number)
{
    return GUINT_TO_POINTER(level == LEVEL_MACHINE ? level : number << 2 | level);
}

/* One pass over a sum's counters, as of their last readings. */
struct addition {
    struct sum *sum;
    uint64_t total;
    uint64_t resumed; /* what the counters that have started again have counted since */
    uint64_t newest_gap, newest_join;
    bool has_old_member, has_new_member;
};

static inline struct addition addition_begin(struct sum *sum)
{
    return (struct addition){ .sum = sum,
                              .newest_gap = sum->newest_gap,
                              .newest_join = sum->newest_join };
}

static inline void addition_add(struct addition *addition, const struct counter *counter,
                                uint64_t weight)
{
    const bool is_new = counter->joined_at > addition->sum->newest_join;

    addition->total += tally_total(&counter->tally) * weight;
    if (is_new || counter->gap_at > addition->sum->newest_gap) {
        addition->resumed += counter_value(counter) * weight;
        addition->newest_gap = MAX(addition->newest_gap, counter->gap_at);
        addition->newest_join = MAX(addition->newest_join, counter->joined_at);
    }
    if (counter_is_member(counter))
        *(is_new ? &addition->has_new_member : &addition->has_old_member) = true;
}

/* Returns the sum's value. `afresh` makes it start again in any case. */
static inline uint64_t addition_end(const struct addition *addition, bool afresh)
{
    struct sum *sum = addition->sum;

    if (afresh || addition->newest_gap > sum->newest_gap ||
        (addition->has_new_member && !addition->has_old_member)) {
        sum->zero = addition->total - addition->resumed;
        sum->restarted_at = clock_now();
    }
    sum->newest_gap = addition->newest_gap;
    sum->newest_join = addition->newest_join;
    return addition->total - sum->zero;
}
