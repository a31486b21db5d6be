/*
 * Multiplex correction. Each interval's count is scaled by that interval's own clocks and added to
 * a fixed-point total, so the total never falls and rounding does not build up.
 */
#pragma once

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

/* `scale` is above 0 and below 2^63. */
fixed_point fixed_point_from(double scale);

void tally_add(struct tally *tally, struct interval interval, fixed_point scale);

/* Adds the interval to what is carried, for a later tally_add to correct. */
void tally_carry(struct tally *tally, struct interval interval);

/* Gives up the carried time, keeping what was really counted in it. For outages. */
void tally_forget_carried(struct tally *tally, fixed_point scale);

/* Wraps at 2^64, as every PCP counter does. */
static inline uint64_t tally_total(const struct tally *tally)
{
    return (uint64_t)(tally->total >> 64);
}
