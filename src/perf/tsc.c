#include "perf/tsc.h"

#include "perf/processor.h"
#include "util/clock.h"

#if IS_X86
#include <x86intrin.h>

#define ATTEMPTS 32

struct moment {
    uint64_t ticks, ns;
};

/* Of several attempts, the one that was least disturbed. */
static struct moment read_both(void)
{
    struct moment best = { 0 };
    uint64_t shortest = UINT64_MAX;

    for (unsigned i = 0; i < ATTEMPTS; i++) {
        const uint64_t before = __rdtsc();
        const uint64_t ns = clock_read(CLOCK_MONOTONIC_RAW);
        const uint64_t taken = __rdtsc() - before;

        if (taken < shortest) {
            shortest = taken;
            best = (struct moment){ before + taken / 2, ns };
        }
    }
    return best;
}

double tsc_period(void)
{
    static double period;

    if (period <= 0) {
        const struct moment first = read_both();

        g_usleep(10 * MILLISECOND / MICROSECOND);

        const struct moment last = read_both();
        period = (double)(last.ns - first.ns) / (double)(last.ticks - first.ticks);
    }
    return period;
}
#else
double tsc_period(void)
{
    return 0;
}
#endif
