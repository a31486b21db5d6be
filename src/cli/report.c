/* hwperf report: prints what libhwperf wrote. */
#include "cli/commands.h"

#include "cli/report_print.h"
#include "util/each.h"

#include <stdlib.h>
#include <string.h>

#define USUAL_TOP 5

struct request {
    gboolean json;
    gboolean csv;
    gboolean samples;
    gboolean calls;
    gboolean inclusive;
    char *sort;
    int top;
};

struct order {
    enum { BY_TIME, BY_CALLS, BY_NAME, BY_EVENT } key;
    const struct report_event *event;
    enum extent extent;
};

static uint64_t size_of(const struct report_region *region, const struct order *order)
{
    uint64_t value = 0;

    if (order->key == BY_EVENT)
        return measure_value(&region->measure, order->event, order->extent, &value) ? value : 0;
    if (order->key == BY_TIME)
        return region->measure.time[order->extent];
    return order->key == BY_CALLS ? region->calls : 0;
}

static int compare_regions(const void *left, const void *right, void *order)
{
    const struct report_region *one = *(const struct report_region *const *)left;
    const struct report_region *other = *(const struct report_region *const *)right;
    const uint64_t size = size_of(one, order);
    const uint64_t other_size = size_of(other, order);

    return (size < other_size) - (size > other_size) ?: strcmp(one->name, other->name);
}

static bool sort_regions(struct report *report, const struct request *request, GError **error)
{
    static const char *const keys[] = {
        [BY_TIME] = "time", [BY_CALLS] = "calls", [BY_NAME] = "name"
    };
    const char *wanted = request->sort ?: keys[BY_TIME];
    struct order order = { BY_TIME, NULL, request->inclusive ? INCLUSIVE : EXCLUSIVE };
    unsigned rank = 0;

    while (order.key < BY_EVENT && !g_str_equal(wanted, keys[order.key]))
        order.key++;
    for_each_pointer(const struct report_event, event, report->counted)
        if (g_str_equal(wanted, event->spec))
            order.event = event;
    if (order.key == BY_EVENT && !order.event)
        return fail(error, ERROR_INVALID,
                    "cannot sort by '%s'; use time, calls, name or an event of the report", wanted);
    g_ptr_array_sort_with_data(report->regions, compare_regions, &order);
    for_each_pointer(struct report_region, region, report->regions)
        region->rank = rank++;
    return true;
}

static bool print(struct report *report, const struct request *request, char **paths,
                  GError **error)
{
    const enum listing listing = request->calls     ? LIST_CALLS
                                 : request->samples ? LIST_SAMPLES
                                                    : LIST_REGIONS;

    for (; *paths; paths++)
        if (!report_read(report, *paths, error))
            return false;
    if (!sort_regions(report, request, error))
        return false;
    if (request->calls && !report->calls->len)
        return fail(error, ERROR_INVALID, "the report has no calls; run with HWPERF_KEEP_CALLS=1");
    if (request->samples && !report->sampled->len)
        return fail(error, ERROR_INVALID, "the report has no samples; run with HWPERF_SAMPLE set");
    if (request->json || listing == LIST_SAMPLES || (listing == LIST_REGIONS && !request->csv))
        report_name_samples(report);

    if (request->json)
        print_json(report);
    else if (request->csv)
        print_grid(report, listing, true);
    else
        print_table(report, listing, (unsigned)request->top);
    return true;
}

static int run(const struct request *request, char **paths)
{
    g_autoptr(GError) error = NULL;
    const char *misuse = !*paths                              ? "report needs a FILE"
                         : request->json && request->csv      ? "choose --json or --csv"
                         : request->samples && request->calls ? "choose --samples or --calls"
                         : request->top < 0                   ? "--top cannot be negative"
                                                              : NULL;

    if (misuse) {
        command_fail("%s; try 'hwperf report --help'", misuse);
        return EXIT_USAGE;
    }

    struct report *report = report_new(request->calls);
    const bool done = print(report, request, paths, &error);
    report_free(report);
    return done ? EXIT_SUCCESS : command_fail("%s", error->message);
}

int command_report(int argc, char **argv)
{
    struct request request = { .top = USUAL_TOP };
    const GOptionEntry options[] = {
        { "json", 0, 0, G_OPTION_ARG_NONE, &request.json, "Print JSON", NULL },
        { "csv", 0, 0, G_OPTION_ARG_NONE, &request.csv, "Print CSV", NULL },
        { "samples", 0, 0, G_OPTION_ARG_NONE, &request.samples, "List samples by offset", NULL },
        { "calls", 0, 0, G_OPTION_ARG_NONE, &request.calls, "List every kept call", NULL },
        { "sort", 0, 0, G_OPTION_ARG_STRING, &request.sort,
          "Sort regions by time (the default), calls, name or an event", "KEY" },
        { "inclusive", 0, 0, G_OPTION_ARG_NONE, &request.inclusive,
          "Sort by inclusive values, not exclusive ones", NULL },
        { "top", 0, 0, G_OPTION_ARG_INT, &request.top,
          "Show N functions or offsets for each region (" G_STRINGIFY(USUAL_TOP) ")", "N" },
        { 0 },
    };
    /* Any number of files, with options after them too. */
    const int status =
        command_parse(&argc, &argv, options, INT_MAX - 1) ? run(&request, argv + 1) : EXIT_USAGE;

    g_free(request.sort);
    return status;
}
