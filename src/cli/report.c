/* hwperf report: prints what libhwperf wrote. */
#include "cli/commands.h"

#include "cli/report_print.h"
#include "cli/report_runs.h"
#include "cli/report_spread.h"
#include "util/each.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USUAL_TOP 5

struct request {
    gboolean json;
    gboolean csv;
    gboolean lists[LISTING_COUNT];
    gboolean inclusive;
    char *sort;
    char *run;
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

static bool read_all(struct report *report, char **paths, GError **error)
{
    for (; *paths; paths++)
        if (!report_read(report, *paths, error))
            return false;
    /* All that has been said so far is which files are empty or skipped. */
    return g_hash_table_size(report->runs) ||
           fail(error, ERROR_INVALID, "%s", (const char *)report->warnings->pdata[0]);
}

/* This takes a pass of its own over the files. The caller frees the name and `launches`. */
static char *find_last_run(char **paths, GHashTable **launches, GError **error)
{
    for (char **path = paths; *path; path++)
        if (g_str_equal(*path, "-") ||
            (g_file_test(*path, G_FILE_TEST_EXISTS) &&
             !g_file_test(*path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR)))
            return fail_with(NULL, error, ERROR_INVALID,
                             "--run last cannot read a pipe; name the run");

    struct report *report = report_new(0);
    char *name = NULL;
    report->only_run = "last";
    if (read_all(report, paths, error)) {
        g_autoptr(GPtrArray) runs = report_runs(report);

        name = g_strdup(((const struct report_run *)runs->pdata[runs->len - 1])->name);
        *launches = g_hash_table_ref(report->launches);
    }
    report_free(report);
    return name;
}

static bool has_what_is_asked(const struct report *report, const struct request *request,
                              GError **error)
{
    if (!report->processes->len)
        return fail(error, ERROR_INVALID, "there is no run named '%s' here", request->run);
    if (request->lists[LIST_CALLS] && !report->calls->len)
        return fail(error, ERROR_INVALID, "the report has no calls; run with HWPERF_KEEP_CALLS=1");
    if (request->lists[LIST_SAMPLES] && !report->sampled->len)
        return fail(error, ERROR_INVALID, "the report has no samples; run with HWPERF_SAMPLE set");
    if ((request->lists[LIST_TREE] || request->lists[LIST_THREADS]) && report->regions->len &&
        !report->root->children)
        return fail(error, ERROR_INVALID,
                    "the report is from a libhwperf that kept neither callers nor threads apart");
    return true;
}

/* CSV has no place for notes, and these change what its numbers mean. */
static void warn_on_stderr(const struct report *report, unsigned first)
{
    for (unsigned i = 0; i < report->warnings->len; i++) {
        const char *warning = report->warnings->pdata[i];
        g_autoptr(GString) shown = g_string_new(NULL);

        if (i < first && !g_ptr_array_find(report->empty_files, warning, NULL))
            continue;
        append_shown(shown, warning);
        (void)fprintf(stderr, "hwperf: %s\n", shown->str);
    }
}

static bool print(struct report *report, const struct request *request, enum listing listing,
                  GError **error)
{
    const unsigned own_warnings = report->warnings->len;

    if (!has_what_is_asked(report, request, error) || !sort_regions(report, request, error))
        return false;
    report->extent = request->inclusive || listing == LIST_TREE ? INCLUSIVE : EXCLUSIVE;
    report_sort_parts(report);
    report_warn_of_runs(report);
    if (request->json || listing == LIST_SAMPLES || (listing == LIST_REGIONS && !request->csv))
        report_name_samples(report);

    if (request->json) {
        print_json(report, request->lists[LIST_TREE]);
    } else if (request->csv) {
        warn_on_stderr(report, own_warnings);
        print_grid(report, listing, true);
    } else {
        print_table(report, listing, (unsigned)request->top);
    }
    return true;
}

static int run(const struct request *request, char **paths)
{
    g_autoptr(GError) error = NULL;
    enum listing listing = LIST_REGIONS;
    unsigned listings = 0;

    for (enum listing each = 0; each < LISTING_COUNT; each++) {
        listing = request->lists[each] ? each : listing;
        listings += request->lists[each] != FALSE;
    }

    const char *misuse =
        !*paths                         ? "report needs a FILE"
        : request->json && request->csv ? "choose --json or --csv"
        : listings > 1 && !request->json
            ? "choose one of --samples, --calls, --tree, --spread, --ranks and --threads"
        : request->top < 0 ? "--top cannot be negative"
                           : NULL;
    if (misuse) {
        command_fail("%s; try 'hwperf report --help'", misuse);
        return EXIT_USAGE;
    }

    g_autoptr(GHashTable) launches = NULL;
    g_autofree char *only_run = g_strcmp0(request->run, "last") == 0
                                    ? find_last_run(paths, &launches, &error)
                                    : g_strdup(request->run);
    struct report *report = report_new((request->lists[LIST_CALLS] ? WITH_CALLS : 0) |
                                       (request->lists[LIST_PROCESSES] ? WITH_PROCESSES : 0) |
                                       (request->lists[LIST_THREADS] ? WITH_THREADS : 0));
    report->only_run = only_run;
    report->only_launches = launches;

    const bool done =
        !error && read_all(report, paths, &error) && print(report, request, listing, &error);
    report_free(report);
    return done ? EXIT_SUCCESS : command_fail("%s", error->message);
}

int command_report(int argc, char **argv)
{
    struct request request = { .top = USUAL_TOP };
    const GOptionEntry options[] = {
        { "json", 0, 0, G_OPTION_ARG_NONE, &request.json, "Print JSON", NULL },
        { "csv", 0, 0, G_OPTION_ARG_NONE, &request.csv, "Print CSV", NULL },
        { "samples", 0, 0, G_OPTION_ARG_NONE, &request.lists[LIST_SAMPLES],
          "List samples by offset", NULL },
        { "calls", 0, 0, G_OPTION_ARG_NONE, &request.lists[LIST_CALLS], "List every kept call",
          NULL },
        { "tree", 0, 0, G_OPTION_ARG_NONE, &request.lists[LIST_TREE], "Show the call tree", NULL },
        { "spread", 0, 0, G_OPTION_ARG_NONE, &request.lists[LIST_SPREAD],
          "Show only how time is spread over processes and threads", NULL },
        { "ranks", 0, 0, G_OPTION_ARG_NONE, &request.lists[LIST_PROCESSES],
          "Give each rank, or other process, its own rows", NULL },
        { "threads", 0, 0, G_OPTION_ARG_NONE, &request.lists[LIST_THREADS],
          "Give each thread its own rows", NULL },
        { "run", 0, 0, G_OPTION_ARG_STRING, &request.run,
          "Read only the run of that name, or with 'last' the latest", "NAME" },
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

    g_free(request.run);
    g_free(request.sort);
    return status;
}
