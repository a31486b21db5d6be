#include "counters/group.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ROTATION_SLACK 1.25

/* What a leader's descriptor yields, given the read_format that open_group asks for. */
struct report {
    uint64_t size;
    uint64_t enabled;
    uint64_t running;
    uint64_t counts[GROUP_LIMIT];
};

struct group *group_new(struct round *round, struct counter *const *counters, const int *fds,
                        unsigned size)
{
    struct group *group = g_malloc0(sizeof(*group) + size * sizeof(struct member));

    group->round = round;
    group->split_after = group->starve_after = UINT64_MAX;
    group->size = size;
    for (unsigned i = 0; i < size; i++) {
        group->members[i] = (struct member){ .counter = counters[i], .fd = fds[i] };
        counters[i]->group = group;
    }
    return group;
}

void group_enable(const struct group *group)
{
    ioctl(group->members[0].fd, PERF_EVENT_IOC_ENABLE, 0);
}

static void release_all(struct group *group, enum counter_status status, int error)
{
    for (struct member *member = group->members; member < group->members + group->size; member++) {
        if (member->counter && member->counter->group == group) {
            counter_stop(member->counter, status);
            member->counter->error = error;
        }
        member->counter = NULL;
    }
}

void group_free(struct group *group)
{
    release_all(group, COUNTER_STARTING, 0);
    /* The leader goes last: without it, each sibling would be scheduled as a group of its own. */
    for (unsigned i = group->size; i--;)
        close(group->members[i].fd);
    g_free(group);
}

static bool read_report(const struct group *group, struct report *report)
{
    return read(group->members[0].fd, report, sizeof(*report)) >
           (ssize_t)offsetof(struct report, counts);
}

/*
 * Between reads far apart, a group that was pushed off the hardware looks like one that has had to
 * share it. Only whether it gets another turn tells them apart.
 */
static bool begins_doubt(const struct group *group, struct interval interval,
                         const struct report *report)
{
    const double ratio = MAX(group->usual_ratio, (double)group->rivals + 1);
    const double explained = (double)interval.running * ratio * ROTATION_SLACK;
    struct report again;

    return interval.running && (double)interval.enabled - explained > (double)group->starve_after &&
           read_report(group, &again) && again.running == report->running;
}

static void advance(struct group *group, const struct report *report)
{
    struct interval interval = { .enabled = report->enabled - group->enabled,
                                 .running = report->running - group->running };
    const bool doubted =
        group->in_doubt ? !interval.running : begins_doubt(group, interval, report);

    group->idle = interval.running ? 0 : group->idle + interval.enabled;
    group->in_doubt = doubted && group->idle <= group->doubt_after;
    /* Anything shorter shows little but where in a rotation it fell. */
    if (interval.running && interval.enabled > group->doubt_after)
        group->usual_ratio = (double)interval.enabled / (double)interval.running;
    else if (doubted && !group->in_doubt)
        group->usual_ratio = 1;
    for (unsigned i = 0; i < group->size; i++) {
        struct member *member = &group->members[i];

        interval.count = report->counts[i] - member->count;
        member->count = report->counts[i];
        if (!member->counter)
            continue;
        group->recovered |= member->counter->status == COUNTER_STARVED && interval.running;
        member->counter->level = member->count;
        if (doubted)
            counter_hold(member->counter, interval, !group->in_doubt);
        else
            counter_advance(member->counter, interval, group->starve_after);
    }
    group->enabled = report->enabled;
    group->running = report->running;
    group->round->found_work |= group->recovered || group->in_doubt || group_is_stuck(group);
}

/* When a CPU goes offline the kernel dissolves its groups, but each member still has its count. */
static void salvage(struct group *group, struct report *report)
{
    for (unsigned i = 1; i < group->size; i++)
        if (read(group->members[i].fd, &report->counts[i], sizeof(uint64_t)) != sizeof(uint64_t))
            report->counts[i] = group->members[i].count;
}

void group_read(struct group *group)
{
    struct report report;

    group->read_in = group->round->number;
    if (group->dead)
        return;

    if (!read_report(group, &report)) {
        group->dead = true;
        release_all(group, COUNTER_FAILED, errno);
        return;
    }
    /* A group of one shows its death only by its clock, which stands still from then on. */
    group->dead = report.size != group->size || report.enabled == group->enabled;
    if (report.size != group->size)
        salvage(group, &report);
    advance(group, &report);
    if (group->dead) {
        release_all(group, COUNTER_STARTING, 0);
        group->round->found_dead = true;
    } else if (group->needs_restarts) {
        ioctl(group->members[0].fd, PERF_EVENT_IOC_DISABLE, 0);
        group_enable(group);
    }
}

void group_release(struct counter *counter, enum counter_status status)
{
    group_refresh(counter);
    for (unsigned i = 0; counter->group && i < counter->group->size; i++)
        if (counter->group->members[i].counter == counter)
            counter->group->members[i].counter = NULL;
    counter_stop(counter, status);
}
