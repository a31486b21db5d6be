#include "perf/instructions.h"

#include "perf/open.h"
#include "util/descriptors.h"

#include <errno.h>

struct timed_count {
    uint64_t count;
    uint64_t enabled;
    uint64_t running;
};

/* Returns how many instructions it has executed: two for each pass. */
static uint64_t run_loop(uint64_t passes)
{
    uint64_t left = passes;

#if defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
#elif defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(left) : : "cc");
#elif defined(__powerpc64__)
    __asm__ volatile("1: addic. %0, %0, -1; bne 1b" : "+r"(left) : : "cr0", "xer");
#endif
    return 2 * (passes - left);
}

static bool count_loop(int fd, uint64_t length, struct loop_count *count, GError **error)
{
    struct timed_count before;
    struct timed_count after;

    /* With an empty read, a pinned event says that it found no counter. */
    if (read(fd, &before, sizeof(before)) != sizeof(before))
        return fail(error, ERROR_FAILED, "other programs have pinned all the counters");

    const uint64_t executed = run_loop(length / 2);
    if (!executed)
        return fail(error, ERROR_UNSUPPORTED, "there is no loop for this architecture");
    if (read(fd, &after, sizeof(after)) != sizeof(after) || after.running == before.running ||
        after.enabled - before.enabled != after.running - before.running)
        return fail(error, ERROR_FAILED, "the loop did not keep its counter");
    *count = (struct loop_count){ executed, after.count - before.count };
    return true;
}

bool instructions_count(const struct encoding *encoding, unsigned cpu, uint64_t length,
                        struct loop_count *count, GError **error)
{
    /* Pinned, so that the count is never an estimate. */
    const struct perf_event_attr attr = {
        .pinned = 1, .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING
    };
    struct encoding own = *encoding;

    own.exclude |= EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR;

    autoclose const int fd = open_event(&own, attr, THIS_THREAD, (int)cpu, NO_LEADER);
    if (fd < 0)
        return fail(error, ERROR_FAILED, "cannot count on cpu%u: %s", cpu, g_strerror(-fd));
    return count_loop(fd, length, count, error);
}
