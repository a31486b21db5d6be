#include "counters/share.h"

/*
 * How long a group may go without running, in full rotations of our own groups, and at least.
 * The floors leave room for other users' groups, which we cannot see.
 */
#define WAIT_ROTATIONS 3
#define WAIT_FLOOR (200 * MILLISECOND)
#define STARVE_ROTATIONS 12
#define STARVE_FLOOR (800 * MILLISECOND)

/* These are in longest waits. A shorter window shows mostly where in a rotation it fell. */
#define WINDOW 2.5
#define PRECISE_WINDOW 50
/* A group that turns out too large is split after one wait, and that is no gap. */
#define SHORTEST_GAP 1.5
#define SHORTEST_HINT 0.25

struct share share_of(unsigned groups, uint64_t turn)
{
    const double ratio = MAX(groups, 1);

    return (struct share){
        .groups = groups,
        .longest_wait = MAX(WAIT_FLOOR, WAIT_ROTATIONS * turn * groups),
        .starve_after = groups ? MAX(STARVE_FLOOR, STARVE_ROTATIONS * turn * groups) : NEVER,
        .ratios = { ratio, ratio },
        /* Several groups may all fit at once, and then no lost time is theirs to explain. */
        .windows_to_watch = groups > 1 ? SHARE_WINDOWS : 0,
    };
}

static bool takes_turns(const struct share *share)
{
    return ratio_takes_turns(share_ratio(share));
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

    const double seen = MAX(1, (double)window->enabled / (double)window->running);
    const bool is_precise =
        !ratio_takes_turns(seen) || exceeds(share, window->enabled, PRECISE_WINDOW);
    share->ratios[1] = share->ratios[0];
    share->ratios[0] = is_precise ? seen : MAX(seen, share->groups);
    share->windows_to_watch -= share->windows_to_watch > 0;
    *window = (struct interval){ 0 };
}

bool share_judge(struct share *share, struct interval interval)
{
    if (share->starve_after == NEVER)
        return false;

    const uint64_t unexplained = interval_unexplained(
        (struct interval){ .enabled = share->idle + interval.enabled, .running = interval.running },
        share_ratio(share));
    const bool holds_gap = takes_turns(share) ? unexplained > share->starve_after
                                              : exceeds(share, unexplained, SHORTEST_GAP);

    share->idle = interval.running ? 0 : share->idle + interval.enabled;
    if (holds_gap)
        share->window = (struct interval){ 0 };
    else
        learn(share, interval);
    if (holds_gap || (!share->windows_to_watch && exceeds(share, interval.enabled, 1) &&
                      exceeds(share, unexplained, SHORTEST_HINT)))
        share->windows_to_watch = SHARE_WINDOWS;
    return holds_gap;
}

uint64_t share_freshness(const struct share *share)
{
    return takes_turns(share) ? share->longest_wait : 0;
}
