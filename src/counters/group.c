#include "counters/group.h"

#include <errno.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* By how much a group's clock may lag ours between two reads before its death is suspected. */
#define LONGEST_LAG (50 * MILLISECOND)

/* An awake CPU answers in a few microseconds, and one in a deep idle state in hundreds. */
#define SLOW_READ (50 * MICROSECOND)
#define MANY_SLOW_READS 32

struct group *group_new(struct round *round, unsigned cpu, struct counter *const *counters,
                        const int *fds, unsigned size)
{
    struct group *group = g_malloc0(sizeof(*group) + size * sizeof(struct member));

    group->round = round;
    group->cpu = cpu;
    group->serial = ++round->regroupings;
    group->share = share_of(0, 0);
    group->size = size;
    for (unsigned i = 0; i < size; i++) {
        group->members[i] = (struct member){ .counter = counters[i], .fd = fds[i] };
        counters[i]->group = group;
    }
    return group;
}

void group_enable(struct group *group)
{
    group->alive_at = clock_now();
    ioctl(group->members[0].fd, PERF_EVENT_IOC_ENABLE, 0);
}

static void release_all(struct group *group, enum counter_status status, int error)
{
    for (struct member *member = group->members; member < group->members + group->size; member++) {
        if (member->counter && member->counter->group == group) {
            counter_stop(member->counter, status, group->alive_at);
            member->counter->error = error;
            if (status == COUNTER_FAILED)
                counter_begin_gap(member->counter);
        }
        member->counter = NULL;
    }
}

void group_free(struct group *group)
{
    const struct group_opener *opener = &group->round->opener;

    group->round->regroupings++;
    release_all(group, COUNTER_STARTING, 0);
    /* This frees the hardware at once, however long the closing takes. */
    ioctl(group->members[0].fd, PERF_EVENT_IOC_DISABLE, 0);
    /* The leader goes last: without it, each sibling would be scheduled as a group of its own. */
    for (unsigned i = group->size; i--;)
        opener->close(opener->data, group->members[i].fd);
    g_free(group);
}

static bool read_report(const struct group *group, struct group_reading *report)
{
    return read(group->members[0].fd, report, sizeof(*report)) >
           (ssize_t)offsetof(struct group_reading, counts);
}

/* Returns whether the interval leaves open what the group is doing now. */
static bool advance(struct group *group, const struct group_reading *report)
{
    struct interval interval = { .enabled = report->enabled - group->enabled,
                                 .running = report->running - group->running };
    const bool was_watched = share_watch_period(&group->share) != NEVER;
    const bool holds_gap = share_judge(&group->share, interval);
    const uint64_t now = clock_now();
    const bool lags = group->dead || now > group->alive_at + interval.enabled + LONGEST_LAG;

    for (unsigned i = 0; i < group->size; i++) {
        struct member *member = &group->members[i];

        interval.count = report->counts[i] - member->count;
        member->count = report->counts[i];
        if (!member->counter)
            continue;
        group->recovered |= member->counter->status == COUNTER_STARVED && interval.running;
        member->counter->level = member->count;
        counter_advance(member->counter, interval, &group->share, holds_gap);
    }
    group->enabled = report->enabled;
    group->running = report->running;
    group->alive_at = lags ? MIN(now, group->alive_at + interval.enabled) : now;
    group->round->found_work |= group->recovered || group_is_stuck(group) ||
                                (!was_watched && share_watch_period(&group->share) != NEVER);
    return lags || (holds_gap && interval.running);
}

/* When a CPU goes offline the kernel dissolves its groups, but each member still has its count. */
static void salvage(struct group *group, struct group_reading *report)
{
    for (unsigned i = 1; i < group->size; i++)
        if (read(group->members[i].fd, &report->counts[i], sizeof(uint64_t)) != sizeof(uint64_t))
            report->counts[i] = group->members[i].count;
}

/* Returns whether another read at once would tell more. */
static bool read_once(struct group *group)
{
    struct group_reading report;

    if (!read_report(group, &report)) {
        group->dead = true;
        release_all(group, COUNTER_FAILED, errno);
        return false;
    }
    /* A group of one shows its death only by its clock, which stands still from then on. */
    group->dead = report.size != group->size || report.enabled == group->enabled;
    if (report.size != group->size)
        salvage(group, &report);

    const bool is_open_question = advance(group, &report);
    if (group->dead) {
        release_all(group, COUNTER_STARTING, 0);
        group->round->found_dead = true;
    }
    return is_open_question && !group->dead;
}

void group_read(struct group *group)
{
    group->read_in = group->round->number;
    if (group->dead)
        return;
    if (read_once(group)) {
        read_once(group);
        if (!group->dead)
            group->alive_at = clock_now();
    }
    if (!group->dead && group->needs_restarts) {
        ioctl(group->members[0].fd, PERF_EVENT_IOC_DISABLE, 0);
        group_enable(group);
    }
}

void group_read_with_neighbours(struct group *group)
{
    struct round *round = group->round;
    const uint64_t began = clock_now();

    group_read(group);
    if (clock_now() - began > SLOW_READ && ++round->slow_reads > MANY_SLOW_READS)
        round->refresh_cpu(round->data, group->cpu);
}

void group_release(struct counter *counter, enum counter_status status)
{
    group_refresh(counter);
    for (unsigned i = 0; counter->group && i < counter->group->size; i++)
        if (counter->group->members[i].counter == counter)
            counter->group->members[i].counter = NULL;
    counter_stop(counter, status, clock_now());
}

int group_descriptor(const struct counter *counter)
{
    const struct member *member = counter->group->members;

    while (member->counter != counter)
        member++;
    return member->fd;
}
