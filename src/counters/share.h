/*
 * A group's share of the hardware, and whether an interval had that share or holds an outage.
 *
 * Between reads far apart, an outage looks just like taking turns. So a group that takes turns is
 * read so often that an outage would show, and any other must not have lost time at all. One that
 * has is read that often for a while, in case the cause was a rival who comes again.
 */
#pragma once

#include "perf/correction.h"
#include "util/clock.h"

/* Times are nanoseconds of the group's enabled time. */
struct share {
    unsigned groups; /* ours that take turns, this one among them */
    uint64_t turn;
    uint64_t longest_wait; /* that taking turns may cause */
    uint64_t starve_after; /* idle time that is starvation; NEVER if it needs no hardware */
    uint64_t idle;         /* since it last ran */

    double ratio;           /* of enabled to running time, in the last window */
    double earlier_ratio;   /* in the one before */
    struct interval window; /* since the last */
    uint64_t watch_span;    /* for how long it is watched after losing time */
    uint64_t watch_left;
};

/* For one of `groups` that each run for `turn` nanoseconds; with none, for a software group. */
struct share share_of(unsigned groups, uint64_t turn);

/* Takes in the clocks of the interval since the last call. True if it holds a gap. */
bool share_judge(struct share *share, struct interval interval);

/* For how long a value may stand still, waiting for a turn, before it is out of date. */
uint64_t share_freshness(const struct share *share);

/* How often the group must be read for now, whether or not anyone fetches; or NEVER. */
uint64_t share_watch_period(const struct share *share);
