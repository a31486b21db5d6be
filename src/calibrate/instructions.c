#include "calibrate/instructions.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PASSES UINT64_C(50000000)

/* Returns how many instructions it has executed: two for each pass. */
static uint64_t run_loop(void)
{
    uint64_t left = PASSES;

#if defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
#elif defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(left) : : "cc");
#elif defined(__powerpc64__)
    __asm__ volatile("1: addic. %0, %0, -1; bne 1b" : "+r"(left) : : "cr0", "xer");
#endif
    return 2 * (PASSES - left);
}

static bool count_loop(int fd, uint64_t *executed, uint64_t *counted, GError **error)
{
    uint64_t before = 0;

    if (read(fd, &before, sizeof(before)) == sizeof(before)) {
        *executed = run_loop();
        if (read(fd, counted, sizeof(*counted)) == sizeof(*counted)) {
            *counted -= before;
            return *executed ||
                   fail(error, ERROR_UNSUPPORTED, "there is no loop for this architecture");
        }
    }
    return fail(error, ERROR_FAILED, "other programs have pinned all the counters");
}

bool instructions_try(const struct encoding *encoding, unsigned cpu, uint64_t *executed,
                      uint64_t *counted, GError **error)
{
    /* Pinned, so that the count is never an estimate. */
    struct perf_event_attr attr =
        encoding_attributes(encoding, (struct perf_event_attr){ .pinned = 1 });
    cpu_set_t *only = CPU_ALLOC(cpu + 1);

    attr.exclude_kernel = attr.exclude_hv = 1;
    CPU_ZERO_S(CPU_ALLOC_SIZE(cpu + 1), only);
    CPU_SET_S(cpu, CPU_ALLOC_SIZE(cpu + 1), only);

    const int fd = sched_setaffinity(0, CPU_ALLOC_SIZE(cpu + 1), only) == 0
                       ? (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)
                       : -1;
    const int cause = errno;
    CPU_FREE(only);
    if (fd < 0)
        return fail(error, ERROR_FAILED, "cannot count on cpu%u: %s", cpu, g_strerror(cause));

    const bool done = count_loop(fd, executed, counted, error);
    close(fd);
    return done;
}
