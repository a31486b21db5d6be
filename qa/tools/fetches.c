/*
 * fetches [-n COUNT] [-i INSTANCE] METRIC... [+ METRIC...]...: fetches each set of metrics COUNT
 * times, in interleaved rounds, and prints for each set its number of values, and the median and
 * 99th percentile of a fetch in microseconds. A metric may be a subtree.
 */
#include "../lib/client.h"
#include "util/each.h"

#include <time.h>

#define ROUND 50

struct set {
    struct client client;
    GArray *times;
    int values;
};

static double microseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void fetch(struct set *set)
{
    const double before = microseconds();
    pmResult *result = client_fetch(&set->client);
    const double took = microseconds() - before;

    g_array_append_val(set->times, took);
    set->values = 0;
    for (int i = 0; i < result->numpmid; i++)
        set->values += MAX(result->vset[i]->numval, 0);
    pmFreeResult(result);
}

static int compare_times(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

int main(int argc, char **argv)
{
    int count = 1000;
    int instance = -1;
    const GOptionEntry options[] = {
        { "count", 'n', 0, G_OPTION_ARG_INT, &count, "How many fetches", "COUNT" },
        { "instance", 'i', 0, G_OPTION_ARG_INT, &instance, "Only this instance", "NUMBER" },
        { 0 },
    };
    GArray *sets = g_array_new(FALSE, TRUE, sizeof(struct set));

    client_options(&argc, &argv, options);
    client_connect();
    for (int first = 1, end = 1; first < argc; first = ++end) {
        struct set set = { .times = g_array_new(FALSE, FALSE, sizeof(double)) };

        while (end < argc && !g_str_equal(argv[end], "+"))
            end++;
        argv[end] = NULL;
        client_look_up(&set.client, argv + first);
        g_array_append_val(sets, set);
        if (instance >= 0) {
            pmDelProfile(set.client.descriptors[0].indom, 0, NULL);
            pmAddProfile(set.client.descriptors[0].indom, 1, &instance);
        }
    }
    for (int done = 0; done < count; done += ROUND)
        for_each_item(struct set, set, sets)
            for (int i = done; i < MIN(done + ROUND, count); i++)
                fetch(set);
    for_each_item(struct set, set, sets) {
        g_array_sort(set->times, compare_times);
        printf("%d %.1f %.1f\n", set->values, g_array_index(set->times, double, count / 2),
               g_array_index(set->times, double, count * 99 / 100));
    }
    return EXIT_SUCCESS;
}
