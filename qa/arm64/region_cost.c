/*
 * region_cost hwperf|papi: prints the instructions of an empty region, and then the kernel's share
 * of them. Each is the least of several rounds, and so has no timer tick in it.
 */
#include <hwperf.h>

#include <glib.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <papi.h>

#define ROUNDS 50
#define PAIRS 50
#define NAME "empty"

static bool by_nothing(void)
{
    return true;
}

static bool by_hwperf(void)
{
    return hwperf_region_begin(NAME) == HWPERF_OK && hwperf_region_end(NAME) == HWPERF_OK;
}

static bool by_papi(void)
{
    return PAPI_hl_region_begin(NAME) == PAPI_OK && PAPI_hl_region_end(NAME) == PAPI_OK;
}

static uint64_t count_of(int fd)
{
    uint64_t count = 0;

    if (read(fd, &count, sizeof(count)) != sizeof(count))
        g_error("cannot read the counter");
    return count;
}

static __attribute__((noinline)) uint64_t least_round(int fd, bool (*volatile pair)(void))
{
    uint64_t least = UINT64_MAX;

    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t before = count_of(fd);

        for (int i = 0; i < PAIRS; i++)
            if (!pair())
                g_error("a region failed");

        const uint64_t taken = count_of(fd) - before;
        least = MIN(least, taken);
    }
    return least;
}

static uint64_t cost_of(bool (*pair)(void), bool kernel_only)
{
    const struct perf_event_attr attr = { .size = sizeof(attr),
                                          .type = PERF_TYPE_HARDWARE,
                                          .config = PERF_COUNT_HW_INSTRUCTIONS,
                                          .exclude_user = kernel_only };
    const int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    const int64_t more = (int64_t)(least_round(fd, pair) - least_round(fd, by_nothing));

    close(fd);
    return (uint64_t)MAX(more, 0) / PAIRS;
}

int main(int argc, char **argv)
{
    bool (*const pair)(void) = argc > 1 && g_str_equal(argv[1], "papi") ? by_papi : by_hwperf;
    const uint64_t all = cost_of(pair, false);

    printf("%" PRIu64 " %" PRIu64 "\n", all, cost_of(pair, true));
    return EXIT_SUCCESS;
}
