/* Processes that do not end through exit, and calls whose places in the tree are known. */
#include "subject.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Waits inside "step" inside "job", after three whole steps. */
static void stays_open(void)
{
    OK(hwperf_region_begin("job"));
    for (int i = 0; i < 3; i++)
        region_with_faults("step", 1000);
    OK(hwperf_region_begin("step"));
    wait_for_test();
    OK(hwperf_region_end("step"));
    OK(hwperf_region_end("job"));
}

static void many_regions(void)
{
    char name[32];

    for (int i = 0; i < 3000; i++) {
        snprintf(name, sizeof(name), "region%d", i);
        region_with_faults(name, 1);
    }
}

static void many_then_exit_at_once(void)
{
    many_regions();
    _exit(EXIT_SUCCESS);
}

static void many_then_waits(void)
{
    many_regions();
    wait_for_test();
}

static void execs(void)
{
    region_with_faults("work", 1000);
    execlp("true", "true", NULL);
    EXPECT(false);
}

/* NOLINTBEGIN(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork): as careless hosts do. */
static void exits_in_vfork(void)
{
    OK(hwperf_region_begin("across"));
    if (vfork() == 0)
        exit(EXIT_SUCCESS);
    wait_for_child();
    OK(hwperf_region_end("across"));
    region_with_faults("later", 1000);
}
/* NOLINTEND(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork) */

/* First the process itself, and then a child, writes to the file that it is counting into. */
static void writes_over_own(void)
{
    region_with_faults("before", 1000);
    if (strcmp(argument, "child") != 0) {
        OK(hwperf_write_report(getenv("HWPERF_REPORT")));
    } else if (fork() == 0) {
        region_with_faults("child", 0);
        OK(hwperf_write_report(getenv("HWPERF_REPORT")));
        _exit(EXIT_SUCCESS);
    } else {
        wait_for_child();
    }
    region_with_faults("before", 1000);
    region_with_faults("after", 1000);
    if (strcmp(argument, "and-waits") == 0)
        wait_for_test();
}

static void writes_to_argument(void)
{
    region_with_faults("writer", 0);
    OK(hwperf_write_report(argument));
}

static void halo_under(const char *caller, unsigned own, unsigned halo)
{
    OK(hwperf_region_begin(caller));
    touch_pages(own);
    region_with_faults("halo", halo);
    OK(hwperf_region_end(caller));
}

static void callers(void)
{
    OK(hwperf_region_begin("step"));
    for (int i = 0; i < 4; i++) {
        halo_under("hydro", 100, 250);
        halo_under("gravity", 200, 1000);
    }
    OK(hwperf_region_end("step"));
}

static void many_callers(void)
{
    char name[32];

    for (int i = 0; i < 2 * 300; i++) {
        snprintf(name, sizeof(name), "caller%d", i % 300);
        halo_under(name, 1, 10);
    }
}

const struct scenario ending_scenarios[] = {
    { "stays-open", stays_open },
    { "many-then-waits", many_then_waits },
    { "many-then-_exit", many_then_exit_at_once },
    { "execs", execs },
    { "exits-in-vfork", exits_in_vfork },
    { "writes-over-own", writes_over_own },
    { "writes-to", writes_to_argument },
    { "callers", callers },
    { "many-callers", many_callers },
    { 0 },
};
