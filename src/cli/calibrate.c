/* hwperf calibrate: runs known loads, and compares them with the counters. */
#include "cli/calibrate.h"

#include "cli/commands.h"
#include "perf/topology_discovery.h"
#include "util/each.h"
#include "util/nearest.h"
#include "util/words.h"

#include <stdlib.h>

#define ANALYSIS "topdown flops cache numa latency links"
#define PROVABLE "bandwidth core " ANALYSIS

struct request {
    double seconds;
    gboolean as_json;
    char *presets; /* words */
    const char *path;
};

static bool check_presets(const char *presets, GError **error)
{
    g_auto(GStrv) known = g_strsplit(PROVABLE " analysis", " ", -1);
    g_auto(GStrv) words = g_strsplit(presets, " ", -1);
    g_autofree char *list = g_strjoinv(", ", known);
    g_autofree char *advice = g_strconcat("choose from ", list, NULL);

    for (char **word = words; *word; word++) {
        struct nearest nearest = nearest_to(*word);

        if (!**word || g_strv_contains((const char *const *)known, *word))
            continue;
        for (char **name = known; *name; name++)
            nearest_consider(&nearest, *name);
        return fail_near(&nearest, advice, error, "no load proves '%s'", *word);
    }
    return words_overlap(presets, PROVABLE " analysis") ||
           fail(error, ERROR_INVALID, "--only names no preset; %s", advice);
}

/* Prints why not. */
static bool is_usable(const struct dry_run *run)
{
    g_autoptr(GPtrArray) complaints = plan_complaints(run->set.context.plan);

    if (!run->opened) {
        command_fail("counting needs root: sudo hwperf calibrate");
        return false;
    }
    for_each_pointer(const char, complaint, complaints)
        command_fail("%s", complaint);
    return !complaints->len;
}

/* Closes `run` before the presets that need the counters for themselves. */
static void run_loads(const struct calibration *calibration, struct dry_run *run,
                      const char *presets)
{
    g_auto(GStrv) analysis = g_strsplit(ANALYSIS, " ", -1);

    dry_run_settle(run);
    if (words_overlap(presets, "bandwidth"))
        calibrate_bandwidth(calibration, run);
    if (words_overlap(presets, "core"))
        calibrate_core(calibration, run);
    source_set_close(&run->set);
    for (char **preset = analysis; *preset; preset++)
        if (words_overlap(presets, *preset) || words_overlap(presets, "analysis"))
            calibrate_analysis(calibration, *preset);
}

static int calibrate(const struct request *request)
{
    struct calibration calibration = { .duration = (uint64_t)(request->seconds * SECOND) };
    g_autoptr(GError) error = NULL;
    struct dry_run run;

    if (!dry_run_begin(&run, "", request->path, &error))
        return command_fail("%s", error->message);
    if (!is_usable(&run) || !(calibration.hwloc = topology_load("", true, &error))) {
        source_set_close(&run.set);
        return error ? command_fail("%s", error->message) : EXIT_FAILURE;
    }
    calibration.evidence = evidence_new(run.set.context.plan, request->as_json ? NULL : stdout);
    run_loads(&calibration, &run, request->presets);

    const bool passed = evidence_conclude(calibration.evidence, &error);
    if (request->as_json)
        evidence_print_json(calibration.evidence, stdout);
    evidence_free(calibration.evidence);
    hwloc_topology_destroy(calibration.hwloc);
    return passed ? EXIT_SUCCESS : command_fail("%s", error->message);
}

int command_calibrate(int argc, char **argv)
{
    struct request request = { .seconds = 2 };
    g_autofree char *only = NULL;
    const GOptionEntry options[] = {
        { "time", 't', 0, G_OPTION_ARG_DOUBLE, &request.seconds, "How long each load lasts [2]",
          "SECONDS" },
        { "only", 0, 0, G_OPTION_ARG_STRING, &only, "Prove only these, such as bandwidth,flops",
          "PRESETS" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &request.as_json, "Print a report that can be sent on" },
        { 0 },
    };
    g_autoptr(GError) error = NULL;

    if (!command_parse(&argc, &argv, options, 1))
        return EXIT_USAGE;
    if (!(request.seconds >= 0.1 && request.seconds <= 600)) {
        command_fail("--time must be from 0.1 to 600 seconds");
        return EXIT_USAGE;
    }

    g_autofree char *presets = g_strdelimit(g_ascii_strdown(only ?: PROVABLE, -1), ",", ' ');
    if (!check_presets(presets, &error)) {
        command_fail("%s", error->message);
        return EXIT_USAGE;
    }
    request.presets = presets;
    request.path = argc > 1 ? argv[1] : NULL;
    return calibrate(&request);
}
