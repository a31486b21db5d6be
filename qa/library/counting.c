/* Workloads whose counts are known. */
#include "subject.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void *parent_around_child(void *unused)
{
    OK(hwperf_region_begin("parent"));
    touch_pages(400);
    region_with_faults("child", 3000);
    touch_pages(600);
    OK(hwperf_region_end("parent"));
    return unused;
}

static void nest(void)
{
    in_threads(8, parent_around_child);
    if (*argument)
        wait_for_test();
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void descend(hwperf_region *const regions[2], unsigned levels)
{
    OK(hwperf_region_enter(regions[levels % 2]));
    touch_pages(100);
    if (levels > 1)
        descend(regions, levels - 1);
    OK(hwperf_region_leave(regions[levels % 2]));
}

static void recurse(void)
{
    descend((hwperf_region *[]){ hwperf_region_handle("even"), hwperf_region_handle("odd") }, 40);
}

static void *leave_one_open(void *unused)
{
    region_with_faults("closed", 20);
    OK(hwperf_region_begin("open"));
    touch_pages(10);
    return unused;
}

static void churn(void)
{
    for (int i = 0; i < 200; i++)
        in_threads(1, leave_one_open);
}

static void forks(void)
{
    region_with_faults("work", 1000);
    OK(hwperf_region_begin("across"));
    for (int i = 0; i < 2; i++) {
        if (fork() == 0) {
            region_with_faults("work", 2000);
            OK(hwperf_region_end("across"));
            exit(EXIT_SUCCESS);
        }
        wait_for_child();
    }
    if (fork() == 0)
        exit(EXIT_SUCCESS);
    wait_for_child();
    OK(hwperf_region_end("across"));
    region_with_faults("work", 1000);
}

static void mismatch(void)
{
    EXPECT(hwperf_region_end("never") == HWPERF_MISMATCH);
    OK(hwperf_region_begin("outer"));
    OK(hwperf_region_begin("inner"));
    EXPECT(hwperf_region_end("outer") == HWPERF_MISMATCH);
    EXPECT(strstr(hwperf_error(), "innermost"));
    OK(hwperf_region_end("inner"));
    OK(hwperf_region_end("outer"));
    EXPECT(hwperf_region_begin(NULL) == HWPERF_INVALID);
    EXPECT(hwperf_region_end("") == HWPERF_INVALID);
    EXPECT(hwperf_region_enter(NULL) == HWPERF_INVALID);
    EXPECT(hwperf_init(NULL) == HWPERF_BUSY);
}

/* Pass N of "event" has N x 100 faults in "step". */
static void passes(void)
{
    for (unsigned pass = 1; pass <= 5; pass++) {
        OK(hwperf_region_begin("event"));
        region_with_faults("step", pass * 100);
        OK(hwperf_region_end("event"));
    }
}

static void named(void)
{
    region_with_faults(argument, 10);
}

/* The names pass through one buffer, so its address tells nothing. */
static void many(void)
{
    const unsigned long count = strtoul(argument, NULL, 10);
    char name[32];

    OK(hwperf_region_begin("all"));
    for (unsigned long i = 0; i < 2 * count; i++) {
        snprintf(name, sizeof(name), "region%lu", i % count);
        region_with_faults(name, 0);
    }
    OK(hwperf_region_end("all"));
}

static void pairs(void)
{
    for (int i = 0; i < 1000; i++)
        region_with_faults("pair", 0);
}

static void steps(void)
{
    region_with_faults("first", 1000);
    wait_for_test();
    region_with_faults("first", 1000);
    region_with_faults("second", 500);
    wait_for_test();
}

static void initialise(void)
{
    const struct hwperf_options options = { .events = "page-faults page-fautls" };
    hwperf_region *early = hwperf_region_handle("early");
    struct hwperf_totals totals;

    EXPECT(hwperf_init(&options) == HWPERF_INVALID);
    puts(hwperf_error());
    OK(hwperf_region_enter(early));
    region_with_faults("inner", 1000);
    OK(hwperf_region_end("early"));
    OK(hwperf_region_read("early", "page-faults", &totals));
    EXPECT(totals.calls == 1 && totals.inclusive >= 1000 && totals.exclusive <= 10);
    EXPECT(hwperf_region_read("early", "page-fautls", &totals) == HWPERF_UNAVAILABLE);
    EXPECT(hwperf_region_read("absent", NULL, &totals) == HWPERF_INVALID);
    EXPECT(hwperf_write_report("/nonexistent/report") == HWPERF_UNAVAILABLE);
    OK(hwperf_write_report(argument));
}

static void spin_for(long nanoseconds)
{
    struct timespec start;
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < nanoseconds);
}

/* For the lab, where events come at a steady rate. Most calls are shorter than a rotation. */
static void spin(void)
{
    for (int i = 0; i < 200; i++) {
        OK(hwperf_region_begin("parent"));
        spin_for(1000000);
        OK(hwperf_region_begin("child"));
        spin_for(3000000);
        OK(hwperf_region_end("child"));
        OK(hwperf_region_end("parent"));
    }
}

const struct scenario counting_scenarios[] = {
    { "nest", nest },
    { "recurse", recurse },
    { "churn", churn },
    { "forks", forks },
    { "passes", passes },
    { "named", named },
    { "mismatch", mismatch },
    { "many", many },
    { "pairs", pairs },
    { "steps", steps },
    { "spin", spin },
    { "initialise", initialise },
    { 0 },
};
