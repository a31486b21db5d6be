#include "counters/share.h"

/*
 * How long a group may go without running, in full rotations of our own groups, and at least.
 * The floors leave room for other users' groups, which we cannot see.
 */
#define WAIT_ROTATIONS 3
#define WAIT_FLOOR (200 * MILLISECOND)
#define FRESHNESS_FLOOR (40 * MILLISECOND)
#define STARVE_ROTATIONS 12
#define STARVE_FLOOR (800 * MILLISECOND)

/* These are in longest waits. A shorter window shows mostly where in a rotation it fell. */
#define WINDOW 2.5
/* A group that turns out too large is split after one wait, and that is no gap. */
#define SHORTEST_GAP 1.5
#define SHORTEST_LOSS 0.25

#define SHORTEST_WATCH (2 * SECOND)
#define LONGEST_WATCH (600 * SECOND)

struct share share_of(unsigned groups, uint64_t turn)
{
    return (struct share){
        .groups = groups,
        .turn = turn,
        .longest_wait = MAX(WAIT_FLOOR, WAIT_ROTATIONS * turn * groups),
        .starve_after = groups ? MAX(STARVE_FLOOR, STARVE_ROTATIONS * turn * groups) : NEVER,
        .ratio = MAX(groups, 1),
        .earlier_ratio = MAX(groups, 1),
    };
}

static bool exceeds(const struct share *share, uint64_t time, double waits)
{
    return (double)time > waits * (double)share->longest_wait;
}

static void learn(struct share *share, struct interval interval)
{
    struct interval *window = &share->window;

    window->enabled += interval.enabled;
    window->running += interval.running;
    if (!interval.running || !exceeds(share, window->enabled, WINDOW))
        return;

    /* Several groups may all fit at once. If not, one lucky window says little of the next. */
    const double seen = (double)window->enabled / (double)window->running;
    share->earlier_ratio = share->ratio;
    share->ratio = ratio_takes_turns(seen) ? MAX(seen, share->groups) : 1;
    *window = (struct interval){ 0 };
}

/* Two of a client's intervals, so that a rival who comes in each of them costs only the first. */
static void watch(struct share *share, struct interval interval)
{
    const uint64_t wanted = CLAMP(2 * interval.enabled, SHORTEST_WATCH, LONGEST_WATCH);

    if (exceeds(share, interval_missed(interval, 1), SHORTEST_LOSS))
        share->watch_left = share->watch_span =
            MAX(wanted, share->watch_left ? share->watch_span : 0);
    else
        share->watch_left -= MIN(share->watch_left, interval.enabled);
}

bool share_judge(struct share *share, struct interval interval)
{
    if (share->starve_after == NEVER)
        return false;

    const uint64_t unexplained = interval_unexplained(
        (struct interval){ .enabled = share->idle + interval.enabled, .running = interval.running },
        share->ratio);
    const bool holds_gap = ratio_takes_turns(share->ratio)
                               ? unexplained > share->starve_after
                               : exceeds(share, unexplained, SHORTEST_GAP);

    share->idle = interval.running ? 0 : share->idle + interval.enabled;
    /* The last window may have ended in this outage, and taken its start for multiplexing. */
    if (holds_gap && !share->window.running)
        share->ratio = MIN(share->ratio, share->earlier_ratio);
    if (holds_gap)
        share->window = (struct interval){ 0 };
    else
        learn(share, interval);
    watch(share, interval);
    return holds_gap;
}

uint64_t share_freshness(const struct share *share)
{
    const uint64_t rotation = (uint64_t)(share->ratio * (double)share->turn);

    return ratio_takes_turns(share->ratio) ? MAX(FRESHNESS_FLOOR, WAIT_ROTATIONS * rotation) : 0;
}

uint64_t share_watch_period(const struct share *share)
{
    /* Also while it is starved: from far apart, the outage's end would pass for taking turns. */
    if (ratio_takes_turns(share->ratio))
        return share->starve_after / 2;
    /* Whatever is counted next will be left out anyway. */
    if (share->idle > share->starve_after)
        return NEVER;
    return share->watch_left ? share->longest_wait : NEVER;
}
