/*
 * A group's share of the hardware, and whether an interval had that share or holds an outage.
 *
 * Between reads far apart, an outage looks just like a new user who takes turns with us. So time
 * that the known share does not explain is a gap, and the share is then learnt again from reads so
 * close together that an outage would show.
 */
#pragma once

#include "counters/correction.h"
#include "util/clock.h"

#define WATCH_PERIOD (100 * MILLISECOND)
#define SHARE_WINDOWS 2 /* an outage may begin in one of them */

struct share {
    unsigned groups;       /* ours that take turns, this one among them */
    uint64_t longest_wait; /* that taking turns may cause */
    uint64_t starve_after; /* idle time that is starvation; NEVER if it needs no hardware */
    uint64_t idle;         /* enabled time since it last ran */

    struct interval window;       /* since the last ratio was taken */
    double ratios[SHARE_WINDOWS]; /* of enabled to running time, in the last windows */
    unsigned windows_to_watch;
};

/* For one of `groups` that each run for `turn` nanoseconds; with none, for a software group. */
struct share share_of(unsigned groups, uint64_t turn);

/* Takes in the clocks of the interval since the last call. True if it holds a gap. */
bool share_judge(struct share *share, struct interval interval);

/* Enabled time for each unit of running time, as far as it is known. */
static inline double share_ratio(const struct share *share)
{
    return MIN(share->ratios[0], share->ratios[1]);
}

/* For how long a value may stand still, waiting for a turn, before it is out of date. */
uint64_t share_freshness(const struct share *share);

/* Whether the group should be read every WATCH_PERIOD for now. */
static inline bool share_needs_watching(const struct share *share)
{
    return share->windows_to_watch && share->idle <= share->starve_after;
}
