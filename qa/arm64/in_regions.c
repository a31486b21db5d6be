/*
 * in_regions: 150 million instructions in the region "outer", and 50 million in "inner" within it.
 * in_regions EVENT COMPANION: the 150 million, notified at every 5 million of EVENT. It prints the
 * number of calls and the companion's count, or why it cannot.
 */
#include "loops.h"

#include <hwperf.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct notified {
    volatile uint64_t calls;
    volatile uint64_t companion;
};

static void on_overflow(const struct hwperf_overflow *overflow, void *data)
{
    struct notified *notified = data;

    notified->calls++;
    notified->companion += overflow->companion;
}

static int run_notified(const char *event, const char *companion)
{
    struct notified notified = { 0 };

    if (hwperf_notify(event, 5 * MILLION, companion, on_overflow, &notified) != HWPERF_OK) {
        puts(hwperf_error());
        return EXIT_FAILURE;
    }
    first_loop(150 * MILLION);
    hwperf_notify_stop();
    printf("%" PRIu64 " %" PRIu64 "\n", notified.calls, notified.companion);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc == 3)
        return run_notified(argv[1], argv[2]);
    hwperf_region_begin("outer");
    first_loop(150 * MILLION);
    hwperf_region_begin("inner");
    second_loop(50 * MILLION);
    hwperf_region_end("inner");
    hwperf_region_end("outer");
    return EXIT_SUCCESS;
}
