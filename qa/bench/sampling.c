/*
 * sampling METRIC COUNT MICROSECONDS: fetches a metric through pmcd that many times or until
 * SIGTERM, with that long between. Prints the number of fetches, the last one's number of values,
 * and the median, 99th percentile and longest time in microseconds.
 */
#include "util/clock.h"
#include "util/files.h"

#include <pcp/pmapi.h>
#include <signal.h>
#include <stdlib.h>

static volatile sig_atomic_t ending;

static void on_signal(int number)
{
    ending = number;
}

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

int main(int argc, char **argv)
{
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(int));
    uint64_t count = 0, interval = 0;
    int values = 0;
    pmID pmid;

    if (argc != 4 || !number_parse(argv[2], &count) || !count ||
        !number_parse(argv[3], &interval) || pmNewContext(PM_CONTEXT_HOST, "local:") < 0 ||
        pmLookupName(1, (const char **)&argv[1], &pmid) != 1)
        return EXIT_FAILURE;
    (void)signal(SIGTERM, on_signal);
    do {
        const uint64_t start = clock_now();
        pmResult *result;

        if (pmFetch(1, &pmid, &result) < 0)
            return EXIT_FAILURE;
        g_array_append_vals(times, &(int){ (int)((clock_now() - start) / MICROSECOND) }, 1);
        values = result->vset[0]->numval;
        pmFreeResult(result);
        g_usleep(interval);
    } while (times->len < count && !ending);
    g_array_sort(times, compare);
    printf("%u %d %d %d %d\n", times->len, values, g_array_index(times, int, times->len / 2),
           g_array_index(times, int, times->len * 99 / 100),
           g_array_index(times, int, times->len - 1));
    return EXIT_SUCCESS;
}
