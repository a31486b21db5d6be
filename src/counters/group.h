/* An open perf_event group: counters that run together, and that one read brings up to date. */
#pragma once

#include "counters/counter.h"

/* Shared by all groups: their opener, the current round of reading, and what that has found. */
struct round {
    struct group_opener opener;
    uint64_t number;
    uint64_t regroupings; /* how often a group has been opened or closed */
    bool found_dead;      /* a group stopped for good, so a CPU has been offline */
    bool found_work;      /* a lane should be regrouped or watched */

    unsigned slow_reads; /* in this round: those that had to wake their CPU */
    void (*refresh_cpu)(void *data, unsigned cpu); /* reads the groups there that are stale */
    void *data;
};

struct member {
    struct counter *counter; /* NULL once it has left; its descriptor stays until the group goes */
    int fd;
    uint64_t count; /* at the last read */
};

struct group {
    struct round *round;
    unsigned cpu;
    uint64_t serial;  /* above 0, and no other group's */
    uint64_t read_in; /* the round of the last read */
    uint64_t enabled; /* the kernel's clocks at the last read */
    uint64_t running;
    uint64_t alive_at; /* by clock_now, the latest time at which it is known to have counted */

    struct share share;
    bool may_split;
    bool needs_restarts; /* someone else's close may have stopped it unseen */
    bool dead;
    bool recovered; /* it ran after being starved */

    unsigned size;
    struct member members[];
};

/* Takes over the descriptors, whose leader is disabled. A counter's old group still feeds it. */
struct group *group_new(struct round *round, unsigned cpu, struct counter *const *counters,
                        const int *fds, unsigned size);
void group_enable(struct group *group);

/* Stops and closes it, unread. Members that are in no other group become COUNTER_STARTING. */
void group_free(struct group *group);

/* Reads the kernel, nearly always once. If the group is found dead, its members keep their last
 * counts. */
void group_read(struct group *group);

/*
 * The same. A fetch goes through the CPUs once for each event, so on a large idle machine it would
 * wake each many times. Once a round has woken many, this also reads the CPU's other groups.
 */
void group_read_with_neighbours(struct group *group);

/* Takes a last reading for `counter`, which stops with `status`; the others count on. */
void group_release(struct counter *counter, enum counter_status status);

/* For a counter that is open. It lasts until round.regroupings changes. */
int group_descriptor(const struct counter *counter);

static inline bool group_is_stuck(const struct group *group)
{
    return group->may_split && group->size > 1 && group->share.idle > group->share.longest_wait;
}

/* Reads the counter's group, unless that has been done in this round. */
static inline void group_refresh(const struct counter *counter)
{
    if (counter->group && counter->group->read_in != counter->group->round->number)
        group_read_with_neighbours(counter->group);
}
