#include "perf/correction.h"

#include "util/clock.h"

#include <math.h>

/* A read just after a group's turn began would otherwise magnify a few counts of noise. */
#define SHORTEST_SAMPLE (100 * MICROSECOND)
#define ROTATION_SLACK 1.25

uint64_t interval_missed(struct interval interval, double ratio)
{
    const double explained = (double)interval.running * ratio;

    return explained < (double)interval.enabled ? interval.enabled - (uint64_t)explained : 0;
}

uint64_t interval_unexplained(struct interval interval, double ratio)
{
    return interval_missed(interval, ratio_takes_turns(ratio) ? ratio * ROTATION_SLACK : ratio);
}

fixed_point fixed_point_from(double scale)
{
    return (fixed_point)ceil(ldexp(scale, 64));
}

static void accumulate(struct interval *sum, struct interval interval)
{
    sum->count += interval.count;
    sum->enabled += interval.enabled;
    sum->running += interval.running;
}

/* Adds count x enabled / running x scale. The estimate may pass 2^64 before it is scaled. */
static void add_estimate(struct tally *tally, struct interval interval, fixed_point scale)
{
    const fixed_point product = (fixed_point)interval.count * interval.enabled;
    const fixed_point fraction = (product % interval.running << 64) / interval.running;

    tally->total += product / interval.running * scale;
    tally->total += fraction * (uint64_t)(scale >> 64) + (fraction * (uint64_t)scale >> 64);
}

void tally_carry(struct tally *tally, struct interval interval)
{
    accumulate(&tally->raw, interval);
    accumulate(&tally->carried, interval);
}

bool tally_can_correct(const struct tally *tally)
{
    return tally->carried.running >= MIN(tally->carried.enabled, SHORTEST_SAMPLE);
}

void tally_add(struct tally *tally, struct interval interval, fixed_point scale)
{
    tally_carry(tally, interval);
    if (tally->carried.running >= tally->carried.enabled) {
        tally_forget_carried(tally, scale);
    } else if (tally_can_correct(tally)) {
        add_estimate(tally, tally->carried, scale);
        tally->carried = (struct interval){ 0 };
    }
}

void tally_forget_carried(struct tally *tally, fixed_point scale)
{
    tally->total += tally->carried.count * scale;
    tally->carried = (struct interval){ 0 };
}
