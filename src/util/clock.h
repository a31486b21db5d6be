/* Time, in the nanoseconds that perf_event counts in. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define NEVER UINT64_MAX

static inline uint64_t clock_now(void)
{
    return (uint64_t)g_get_monotonic_time() * MICROSECOND;
}
