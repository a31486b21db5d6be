/* The parser of reports, and what prints them. */
#include "fuzz.h"

#include "cli/report_print.h"
#include "cli/report_runs.h"
#include "cli/report_spread.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *nowhere;
    const int fd = memfd_create("report", 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct report *report = report_new(WITH_CALLS | WITH_PROCESSES | WITH_THREADS);

    nowhere = nowhere ?: freopen("/dev/null", "w", stdout);
    g_assert_true(write(fd, data, size) == (ssize_t)size);
    /* It does not look up symbols, which would open whatever files the input names. */
    if (report_read(report, path, NULL) && report->processes->len) {
        report_sort_parts(report);
        report_warn_of_runs(report);
        print_json(report, true);
        for (enum listing listing = LIST_REGIONS; listing < LISTING_COUNT; listing++) {
            print_table(report, listing, 2);
            print_grid(report, listing, true);
        }
    }
    report_free(report);
    close(fd);
    return 0;
}
