/* Time, in the nanoseconds that perf_event counts in. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define NEVER UINT64_MAX

static inline uint64_t nanoseconds_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return nanoseconds_of(now);
}

static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}
