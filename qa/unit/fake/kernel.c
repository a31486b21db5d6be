#include "kernel.h"

#include "../machine.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#define FD_LIMIT 1024

struct fake_event {
    bool is_open, is_hardware, is_dead;
    unsigned cpu;
    int leader; /* its own descriptor if it leads */
    unsigned serial;
    uint64_t rate, count, enabled, running;
    bool is_on; /* a counter, in the last tick */
};

struct kernel kernel;
static struct fake_event events[FD_LIMIT];
static unsigned turn;
static uint64_t now = 1000 * SECOND;

int __wrap_open_counter(const struct encoding *encoding, unsigned cpu, int leader);
ssize_t __wrap_read(int fd, void *bytes, size_t size);
ssize_t __real_read(int fd, void *bytes, size_t size);
int __wrap_close(int fd);
int __real_close(int fd);
int __wrap_clock_gettime(clockid_t clock, struct timespec *time);

void kernel_reset(void)
{
    g_assert_cmpuint(kernel.open_now, ==, 0);
    kernel = (struct kernel){ 0 };
}

static int by_serial(const void *left, const void *right)
{
    return (int)(*(struct fake_event *const *)left)->serial -
           (int)(*(struct fake_event *const *)right)->serial;
}

/* In the order of their opening. */
static unsigned members_of(int leader, struct fake_event *members[GROUP_LIMIT])
{
    unsigned size = 0;

    for (struct fake_event *event = events; event < events + FD_LIMIT; event++)
        if (event->is_open && event->leader == leader)
            members[size++] = event;
    qsort(members, size, sizeof(void *), by_serial);
    return size;
}

int __wrap_open_counter(const struct encoding *encoding, unsigned cpu, int leader)
{
    const bool is_hardware = encoding->type != PERF_TYPE_SOFTWARE;
    struct fake_event *members[GROUP_LIMIT];

    if (kernel.offline[cpu])
        return -ENODEV;
    if (encoding->config[0] == KERNEL_UNKNOWN_CONFIG)
        return -ENOENT;
    /* Like a driver, it judges a group against an empty PMU. */
    if (is_hardware && leader != NO_LEADER && members_of(leader, members) == KERNEL_COUNTERS)
        return -EINVAL;

    const int fd = eventfd(0, EFD_CLOEXEC);
    g_assert_true(fd >= 0 && fd < FD_LIMIT);
    events[fd] = (struct fake_event){ true,           is_hardware,
                                      .cpu = cpu,     leader == NO_LEADER ? fd : leader,
                                      kernel.opens++, is_hardware ? encoding->config[0] : 1 };
    kernel.open_now++;
    return fd;
}

static bool is_ours(int fd)
{
    return fd >= 0 && fd < FD_LIMIT && events[fd].is_open;
}

ssize_t __wrap_read(int fd, void *bytes, size_t size)
{
    struct fake_event *members[GROUP_LIMIT];
    struct group_reading *reading = bytes;

    if (!is_ours(fd))
        return __real_read(fd, bytes, size);
    kernel.reads++;
    if (events[fd].cpu != kernel.awake_cpu) {
        kernel.awake_cpu = events[fd].cpu;
        kernel.wakes++;
        now += kernel.wake_time;
    }
    if (size == sizeof(uint64_t)) {
        *(uint64_t *)bytes = events[fd].count;
        return sizeof(uint64_t);
    }

    /* Time passes between two reads, and for the group too unless its CPU has been offline. */
    struct fake_event *leader = &events[fd];
    leader->enabled += !leader->is_dead;
    leader->running += !leader->is_dead && leader->is_on;
    reading->size = leader->is_dead ? 1 : members_of(fd, members);
    reading->enabled = leader->enabled;
    reading->running = leader->running;
    for (unsigned i = 0; i < reading->size; i++)
        reading->counts[i] = leader->is_dead ? leader->count : members[i]->count;
    return (ssize_t)(offsetof(struct group_reading, counts) + reading->size * sizeof(uint64_t));
}

int __wrap_close(int fd)
{
    if (is_ours(fd)) {
        events[fd].is_open = false;
        kernel.open_now--;
    }
    return __real_close(fd);
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    now++;
    *time = (struct timespec){ (time_t)(now / SECOND), (long)(now % SECOND) };
    return 0;
}

static void tick_on(unsigned cpu)
{
    struct fake_event *members[GROUP_LIMIT];
    unsigned free = KERNEL_COUNTERS - kernel.pinned[cpu];
    int leaders[FD_LIMIT];
    unsigned count = 0;

    for (int fd = 0; fd < FD_LIMIT; fd++) {
        if (!events[fd].is_open || events[fd].cpu != cpu || events[fd].leader != fd)
            continue;
        events[fd].is_dead |= kernel.offline[cpu];
        events[fd].is_on = !events[fd].is_hardware;
        if (!events[fd].is_dead && events[fd].is_hardware)
            leaders[count++] = fd;
    }
    /* Once a group does not fit, the kernel skips all those after it. */
    for (unsigned i = 0; i < count; i++) {
        const int leader = leaders[(i + turn) % count];
        const unsigned size = members_of(leader, members);

        if (size > free)
            break;
        free -= size;
        events[leader].is_on = true;
    }
    for (struct fake_event *event = events; event < events + FD_LIMIT; event++) {
        if (!event->is_open || event->cpu != cpu || events[event->leader].is_dead)
            continue;

        const uint64_t ran = events[event->leader].is_on ? KERNEL_TICK : 0;
        event->enabled += KERNEL_TICK;
        event->running += ran;
        event->count += ran * event->rate;
    }
}

void kernel_tick(void)
{
    now += KERNEL_TICK;
    for (unsigned cpu = 0; cpu < KERNEL_CPUS; cpu++)
        tick_on(cpu);
    turn++;
}

static bool open_for(void *counters, const struct open_request *request, struct open_result *result)
{
    open_group(counters_plan(*(struct counters **)counters), request, result);
    return true;
}

struct group_opener kernel_opener(struct counters **counters)
{
    return (struct group_opener){ open_for, close_directly, counters };
}

static struct machine machine;

static void remove_machine(void)
{
    machine_remove(&machine);
}

const struct machine *kernel_machine(void)
{
    if (!machine.root) {
        machine = machine_new(1, 1, 0, "");
        machine_add_pmu(
            &machine, "cpu",
            "format/event=config:0-7 events/cpu-cycles=event=0x3c events/instructions=event=0xc0");
        machine_putf(&machine, "", "config/pmda/other");
        atexit(remove_machine);
    }
    return &machine;
}
