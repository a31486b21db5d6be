/*
 * Multiplex correction. Each interval's count is scaled by that interval's own clocks and added to
 * a fixed-point total, so the total only rises and rounding does not build up.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* 64 whole bits and 64 fractional ones. */
__extension__ typedef unsigned __int128 fixed_point;

/* What the kernel reports, or the difference between two reports. */
struct interval {
    uint64_t count;
    uint64_t enabled; /* nanoseconds */
    uint64_t running;
};

struct tally {
    fixed_point total;       /* corrected and scaled */
    struct interval raw;     /* the plain sum of all intervals */
    struct interval carried; /* not in the total yet: the counter has hardly run in it */
};

/* A `ratio` is enabled time for each unit of running time: 1 for a counter that always runs. */
static inline bool ratio_takes_turns(double ratio)
{
    return ratio > 1.05;
}

/* The enabled time that the interval's running time does not stand for. */
uint64_t interval_missed(struct interval interval, double ratio);

/* The part of that which uneven turns cannot explain either. */
uint64_t interval_unexplained(struct interval interval, double ratio);

/* `scale` is above 0 and below 2^63. */
fixed_point fixed_point_from(double scale);

void tally_add(struct tally *tally, struct interval interval, fixed_point scale);

/* Whether the counter has run enough, in what is carried, for tally_add to correct that. */
bool tally_can_correct(const struct tally *tally);

/* Adds the interval to what is carried, for a later tally_add to correct. */
void tally_carry(struct tally *tally, struct interval interval);

/* Gives up the carried time, keeping what was really counted in it. For outages. */
void tally_forget_carried(struct tally *tally, fixed_point scale);

/* For a counter that is worked out from others, which are corrected already. */
static inline void tally_add_whole(struct tally *tally, uint64_t count)
{
    tally->total += (fixed_point)count << 64;
}

/* Wraps at 2^64, as every PCP counter does. */
static inline uint64_t tally_total(const struct tally *tally)
{
    return (uint64_t)(tally->total >> 64);
}
