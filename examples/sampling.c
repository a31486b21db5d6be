/*
 * Self-sampling: which functions take the time in each region. On a machine with a PMU, try
 * HWPERF_SAMPLE='cycles@2400000 cache-misses@10000'.
 *
 *     cc sampling.c $(pkg-config --cflags --libs hwperf) -o sampling
 *     ./sampling && hwperf report sampling.hwperf.gz
 */
#include <hwperf.h>

#include <stdio.h>
#include <stdlib.h>

#define STEPS 1000000

static volatile unsigned long state = 1;

__attribute__((noinline)) static void propagate(void)
{
    for (int i = 0; i < 3 * STEPS; i++)
        state = state * 5 + 1;
}

__attribute__((noinline)) static void refit(void)
{
    for (int i = 0; i < STEPS; i++)
        state = state * 5 + 3;
}

int main(void)
{
    const struct hwperf_options options = {
        .sample = "cpu-clock@250000", /* nanoseconds */
        .jitter = 1,
        .warmup = 2,
        .report = "sampling.hwperf.gz",
    };

    if (hwperf_init(&options) != HWPERF_OK) {
        fprintf(stderr, "%s\n", hwperf_error());
        return EXIT_FAILURE;
    }
    for (int event = 0; event < 30; event++) {
        hwperf_region_begin("tracking");
        propagate();
        refit();
        hwperf_region_end("tracking");
    }
    return EXIT_SUCCESS;
}
