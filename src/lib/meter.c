#include "lib/meter.h"

#include "formats/regions.h"
#include "lib/host.h"
#include "perf/group_planner.h"
#include "perf/user_access.h"
#include "util/clock.h"
#include "util/cpulist.h"
#include "util/each.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MEMBER_LIMIT (LAYOUT_EVENT_LIMIT + 1) /* with a leader */
#define NO_EVENT LAYOUT_EVENT_LIMIT           /* a leader that only the kernel asked for */

/* Two core types' groups are read one after the other, so their clocks never quite agree. */
#define HYBRID_SLACK (50 * MICROSECOND)

struct planned_member {
    struct encoding encoding;
    unsigned event;
};

struct planned_group {
    unsigned size;
    struct planned_member members[MEMBER_LIMIT];
};

struct thread_group {
    const struct planned_group *plan;
    bool mapped; /* every member has a page that allows reading it directly */
    int fds[MEMBER_LIMIT];
    struct perf_event_mmap_page *pages[MEMBER_LIMIT];
};

struct meter {
    uint64_t uncounted;
    uint64_t hybrid; /* a bit for each event that is in several groups */
    uint64_t words[1 + LAYOUT_EVENT_LIMIT * EVENT_WORDS]; /* the last reading, with no discount */
    struct interval sums[NO_EVENT + 1];
    unsigned group_count;
    struct thread_group groups[];
};

static void close_members(const struct thread_group *group, unsigned count)
{
    /* The leader goes last: without it, each sibling would be scheduled as a group of its own. */
    while (count--) {
        if (group->pages[count])
            munmap(group->pages[count], (size_t)getpagesize());
        descriptor_close(group->fds[count]);
    }
}

static int open_member(void *unused, const struct encoding *encoding, int leader)
{
    const struct perf_event_attr attr = {
        .read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    };
    const struct encoding asking = user_access_ask(evsel_pmu(encoding), *encoding);

    (void)unused;
    return evsel_open(&asking, attr, leader);
}

/* Returns 0 or an errno. */
static int open_members(struct thread_group *group, const struct planned_group *plan)
{
    *group = (struct thread_group){ .plan = plan };
    for (unsigned i = 0; i < plan->size; i++) {
        group->fds[i] =
            open_member(NULL, &plan->members[i].encoding, i ? group->fds[0] : NO_LEADER);
        if (group->fds[i] < 0) {
            close_members(group, i);
            return -group->fds[i];
        }
    }
    ioctl(group->fds[0], PERF_EVENT_IOC_ENABLE, 0);
    return 0;
}

/* Not through read(), which would let the thread be cancelled here. */
static bool read_leader(int leader, unsigned size, struct group_reading *reading)
{
    const size_t length = offsetof(struct group_reading, counts) + size * sizeof(uint64_t);

    return syscall(SYS_read, leader, reading, length) == (long)length && reading->size == size;
}

#if USER_ACCESS
static inline bool read_pages(const struct thread_group *group, struct group_reading *reading)
{
    for (unsigned i = 0; i < group->plan->size; i++) {
        struct interval member;

        if (!page_read(group->pages[i],
                       (struct instructions){ user_read_counter, user_read_cycles }, i == 0,
                       &member))
            return false;
        reading->counts[i] = member.count;
        if (i == 0) {
            reading->enabled = member.enabled;
            reading->running = member.running;
        }
    }
    return true;
}

/* For top-down events, rdpmc gives fractions that only the kernel can turn into counts. */
static bool map_pages(struct thread_group *group)
{
    for (unsigned i = 0; i < group->plan->size; i++) {
        const struct encoding *encoding = &group->plan->members[i].encoding;

        if (evsel_pmu(encoding)->kind != PMU_CORE || encoding->grouping == GROUPING_SLOTS)
            return false;

        void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, group->fds[i], 0);
        if (page == MAP_FAILED)
            return false;
        group->pages[i] = page;
        if (!group->pages[i]->cap_user_rdpmc)
            return false;
    }
    return true;
}
#else
#define read_pages(group, reading) false
#define map_pages(group) false
#endif

static unsigned lane_of(const struct planned_member *member)
{
    return lane_number(group_lane(evsel_pmus(), &member->encoding));
}

static int compare_members(const void *left, const void *right)
{
    const struct planned_member *one = left, *other = right;

    return (int)lane_of(one) - (int)lane_of(other)
               ?: group_compare(&one->encoding, &other->encoding);
}

/*
 * The watchdog and whoever counts whole CPUs, such as the agent, get counters first. The kernel
 * accepts a group that is too large for what they leave, and never schedules it.
 */
static bool finds_room(int leader, unsigned size, const struct encoding *last)
{
    struct group_reading reading;

    if (last->grouping == GROUPING_TOPDOWN || evsel_pmu(last)->kind == PMU_SOFTWARE)
        return true;
    /* Another core type's cannot be tried from here. */
    if (!cpulist_has(evsel_pmu(last)->cpus, (unsigned)sched_getcpu()))
        return size == 2;
    ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);

    const bool runs = read_leader(leader, size, &reading) && reading.running == reading.enabled;
    ioctl(leader, PERF_EVENT_IOC_DISABLE, 0);
    return runs;
}

static uint64_t events_of(const struct planned_group *plan)
{
    uint64_t events = 0;

    for (unsigned i = 0; i < plan->size; i++)
        events |= UINT64_C(1) << plan->members[i].event;
    return events & ~(UINT64_C(1) << NO_EVENT);
}

/* Tries out one group from the `count` members at `first`. Returns how many it dealt with. */
static unsigned plan_next(GPtrArray *groups, const struct planned_member *first, unsigned count,
                          struct evsel *evsels)
{
    static const struct member_opener opener = { open_member, descriptor_close, finds_room };
    g_autofree struct planned_group *plan = g_new0(struct planned_group, 1);
    const struct encoding *lane[MEMBER_LIMIT];
    struct thread_group tried = { 0 };
    int fds[GROUP_LIMIT];
    unsigned size = 0;

    for (; size < MIN(count, MEMBER_LIMIT) && lane_of(&first[size]) == lane_of(first); size++)
        lane[size] = &first[size].encoding;
    size = group_fill(lane, size, MEMBER_LIMIT, &opener, fds);
    for (unsigned i = 0; i < size; i++) {
        if (fds[i] >= 0) {
            tried.fds[plan->size] = fds[i];
            plan->members[plan->size++] = first[i];
        } else if (first[i].event != NO_EVENT) {
            evsel_blame(&evsels[first[i].event], -fds[i]);
            g_array_set_size(evsels[first[i].event].event.encodings, 0);
        }
    }
    close_members(&tried, plan->size);
    if (events_of(plan))
        g_ptr_array_add(groups, g_steal_pointer(&plan));
    return size;
}

GPtrArray *meter_plan(struct evsel *evsels, unsigned count)
{
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(struct planned_member));
    g_autoptr(GArray) encodings = g_array_new(FALSE, FALSE, sizeof(struct encoding));
    GPtrArray *groups = g_ptr_array_new_with_free_func(g_free);

    for (unsigned event = 0; event < count; event++) {
        for_each_item(const struct encoding, encoding, evsels[event].event.encodings) {
            g_array_append_vals(members, &(struct planned_member){ *encoding, event }, 1);
            g_array_append_vals(encodings, encoding, 1);
        }
    }

    g_autoptr(GArray) leaders = group_missing_leaders(encodings);
    for_each_item(const struct encoding, leader, leaders)
        g_array_append_vals(members, &(struct planned_member){ *leader, NO_EVENT }, 1);
    g_array_sort(members, compare_members);
    for (unsigned done = 0; done < members->len;)
        done += plan_next(groups, &g_array_index(members, struct planned_member, done),
                          members->len - done, evsels);
    return groups;
}

struct meter *meter_new(const GPtrArray *groups, struct evsel *evsels, unsigned count)
{
    struct meter *meter = g_malloc0(sizeof(*meter) + groups->len * sizeof(struct thread_group));

    for (unsigned event = 0; event < count; event++) {
        meter->uncounted |= (uint64_t)(evsels[event].event.encodings->len == 0) << event;
        meter->hybrid |= (uint64_t)(evsels[event].event.encodings->len > 1) << event;
    }
    for_each_pointer(const struct planned_group, plan, groups) {
        struct thread_group *group = &meter->groups[meter->group_count];
        const int cause = open_members(group, plan);

        if (!cause) {
            group->mapped = map_pages(group);
            meter->group_count++;
            continue;
        }
        meter->uncounted |= events_of(plan);
        for (unsigned event = 0; event < count; event++)
            if (events_of(plan) >> event & 1)
                evsel_blame(&evsels[event], cause);
    }
    return meter;
}

void meter_free(struct meter *meter)
{
    for (unsigned i = 0; meter && i < meter->group_count; i++)
        close_members(&meter->groups[i], meter->groups[i].plan->size);
    g_free(meter);
}

/* False for good once the host has closed it, since the number may soon be one of its files. */
static inline bool read_group(struct thread_group *group, struct group_reading *reading)
{
    if (G_LIKELY((group->mapped && read_pages(group, reading)) ||
                 (group->fds[0] >= 0 && read_leader(group->fds[0], group->plan->size, reading))))
        return true;
    group->fds[0] = -1;
    group->mapped = false;
    return false;
}

static inline void put_event(struct meter *meter, unsigned event, struct interval now,
                             uint64_t slack, const uint64_t *discount, uint64_t *reading)
{
    const uint64_t missed = now.enabled - MIN(now.running, now.enabled);
    const size_t at = reading_offset(event);
    uint64_t *words = meter->words + at;

    words[WORD_COUNT] = MAX(words[WORD_COUNT], now.count);
    words[WORD_RUNNING] = MAX(words[WORD_RUNNING], now.running);
    if (missed > words[WORD_MISSED] + slack)
        words[WORD_MISSED] = missed;
    reading[at + WORD_COUNT] = words[WORD_COUNT] - discount[at + WORD_COUNT];
    reading[at + WORD_RUNNING] = words[WORD_RUNNING] - discount[at + WORD_RUNNING];
    reading[at + WORD_MISSED] = words[WORD_MISSED] - discount[at + WORD_MISSED];
}

/* Events that are in several groups, whose sums are in meter->sums, and those that are in none. */
static __attribute__((noinline)) void put_others(struct meter *meter, const uint64_t *discount,
                                                 uint64_t *reading)
{
    for (uint64_t left = meter->hybrid | meter->uncounted; left; left &= left - 1) {
        const unsigned event = (unsigned)__builtin_ctzll(left);

        put_event(meter, event, meter->sums[event], HYBRID_SLACK, discount, reading);
        meter->sums[event] = (struct interval){ 0 };
    }
}

uint64_t meter_read(struct meter *meter, const uint64_t *discount, uint64_t *reading)
{
    const uint64_t indirect = meter->hybrid | UINT64_C(1) << NO_EVENT;

    for (struct thread_group *group = meter->groups; group < meter->groups + meter->group_count;
         group++) {
        const struct planned_group *plan = group->plan;
        struct group_reading values;

        if (!read_group(group, &values)) {
            meter->uncounted |= events_of(plan);
            continue;
        }
        for (unsigned i = 0; i < plan->size; i++) {
            const unsigned event = plan->members[i].event;
            const struct interval now = { values.counts[i], values.enabled, values.running };
            struct interval *sum = &meter->sums[event];

            /* A thread is on one core type at a time, so their counts and running times add up. */
            if (G_UNLIKELY(indirect >> event & 1))
                *sum = (struct interval){ sum->count + now.count, now.enabled,
                                          sum->running + now.running };
            else
                put_event(meter, event, now, 0, discount, reading);
        }
    }
    if (meter->hybrid | meter->uncounted)
        put_others(meter, discount, reading);
    return meter->uncounted;
}
