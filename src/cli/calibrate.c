/* hwperf calibrate: drives known traffic on each node, and compares it with the counters. */
#include "cli/commands.h"

#include "cli/calibrate_snapshot.h"
#include "cli/calibrate_stream.h"
#include "cli/dry_run.h"
#include "perf/instructions.h"
#include "perf/topology_discovery.h"
#include "sources/bandwidth/peaks.h"
#include "util/each.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Caches and prefetchers account for a few percent; a wrong event is out by a factor. */
#define TRAFFIC_TOLERANCE 0.2
#define MOVED_SHARE 0.25 /* of the busiest channel's bytes */
#define GIGA 1e9
#define LONG_LOOP 100000000

struct calibration {
    const struct source_context *context; /* of a dry run */
    struct traffic *traffic;
    hwloc_topology_t hwloc;
    uint64_t duration;
    GString *advice; /* lines for [bandwidth] */
    unsigned compared;
    unsigned disagreed;
    unsigned untested;
};

static void judge(struct calibration *calibration, double found, double truth, double tolerance)
{
    const bool agrees = fabs(found / truth - 1) <= tolerance;

    printf(" (%.0f%%): %s\n", found / truth * 100, agrees ? "agrees" : "DISAGREES");
    calibration->compared++;
    calibration->disagreed += !agrees;
}

static char *moved_channels(const struct traffic *traffic, const struct snapshot *counted)
{
    GString *names = g_string_new(NULL);
    double most = 0;

    for_each_item(const double, bytes, counted->channels)
        most = fmax(most, *bytes);
    for (unsigned i = 0; i < counted->channels->len; i++)
        if (g_array_index(counted->channels, double, i) > most * MOVED_SHARE)
            g_string_append_printf(
                names, " %s", ((const struct channel *)traffic_channels(traffic)->pdata[i])->name);
    return g_string_free(names, FALSE);
}

/* Memory with no CPUs is often beyond the controllers, and then rightly counts nothing. */
static bool is_beyond_controllers(const struct calibration *calibration, int node,
                                  const struct snapshot *counted, double driven)
{
    return isnan(counted->node) && counted->machine < driven * TRAFFIC_TOLERANCE &&
           !topology_node_has_cpus(calibration->context->plan->topology, node);
}

static void compare(struct calibration *calibration, int node, bool writes,
                    const struct snapshot *counted, double driven)
{
    const bool attributed = !isnan(counted->node);
    const enum source_state state = traffic_state(calibration->traffic, NULL);

    if (isnan(counted->machine) || is_beyond_controllers(calibration, node, counted, driven)) {
        puts(", which no counter sees");
        calibration->untested +=
            isnan(counted->machine) && (state == SOURCE_WORKING || state == SOURCE_FAILING);
        return;
    }
    printf(", counted %.2f GB %s", (attributed ? counted->node : counted->machine) / GIGA,
           attributed ? "on this node" : "in the machine");
    judge(calibration, attributed ? counted->node : counted->machine, driven, TRAFFIC_TOLERANCE);
    if (writes)
        return;

    g_autofree char *moved = moved_channels(calibration->traffic, counted);
    printf("  channels that moved:%s\n", *moved ? moved : " none");
    if (!attributed && fabs(counted->machine / driven - 1) <= TRAFFIC_TOLERANCE)
        g_string_append_printf(calibration->advice, "node%d.channels =%s\n", node, moved);
}

/* Returns the rate reached, in bytes a second. */
static double drive(struct calibration *calibration, struct stream *stream, int node, bool writes)
{
    struct counters *counters = calibration->context->counters;
    const struct traffic *traffic = calibration->traffic;
    uint64_t unused = 0;
    /* A store also reads its line, so undivided counters can be held only to the reads. */
    const bool directed =
        flow_value(traffic_flow(traffic, LEVEL_MACHINE, 0), TRAFFIC_READ, &unused);
    const enum traffic_figure figure = writes     ? TRAFFIC_WRITE
                                       : directed ? TRAFFIC_READ
                                                  : TRAFFIC_TOTAL;

    printf("  %s... ", writes ? "writing" : "reading");
    fflush(stdout);

    struct snapshot quiet = snapshot_take(counters, traffic, node, figure);
    g_usleep(calibration->duration / 2 / MICROSECOND);

    struct snapshot before = snapshot_take(counters, traffic, node, figure);
    const struct stream_run load = stream_run(stream, writes, calibration->duration);
    struct snapshot counted = snapshot_take(counters, traffic, node, figure);
    const double rate = (double)load.bytes / (double)load.nanoseconds * SECOND;

    snapshot_subtract(&counted, &before, &quiet);
    printf("drove %.2f GB at %.2f GB/s", (double)load.bytes / GIGA, rate / GIGA);
    compare(calibration, node, writes, &counted, (double)load.bytes);
    snapshot_clear(&counted);
    snapshot_clear(&before);
    snapshot_clear(&quiet);
    return rate;
}

static void calibrate_node(struct calibration *calibration, int node)
{
    hwloc_obj_t object = hwloc_get_numanode_obj_by_os_index(calibration->hwloc, (unsigned)node);
    const struct peak *peak = peaks_find(calibration->context->plan, LEVEL_NODE, node);
    g_autoptr(GError) error = NULL;

    printf("node%d: ", node);
    fflush(stdout);
    if (!object || !object->attr->numanode.local_memory) {
        puts("has no memory that may be used");
        return;
    }

    struct stream *stream = stream_new(calibration->hwloc, object, &error);
    if (!stream) {
        printf("not tested: %s\n", error->message);
        calibration->untested++;
        return;
    }
    printf("%zu MiB bound to it\n", stream_size(stream) >> 20);

    const double reading = drive(calibration, stream, node, false);
    const double best = fmax(reading, drive(calibration, stream, node, true));
    stream_free(stream);
    printf("  best rate: %.2f GB/s", best / GIGA);
    if (peak)
        printf(", %.0f%% of the peak from %s", best / (double)peak->bytes_per_second * 100,
               peak->origin);
    else
        g_string_append_printf(calibration->advice,
                               "node%d.max = %.2f GB/s  # as reached; the bus may allow more\n",
                               node, best / GIGA);
    putchar('\n');
}

static void judge_loop(struct calibration *calibration, struct loop_count count)
{
    printf("executed %" G_GUINT64_FORMAT ", counted %" G_GUINT64_FORMAT, count.executed,
           count.counted);
    judge(calibration, (double)count.counted, (double)count.executed, INSTRUCTION_TOLERANCE);
}

/* One CPU of each core type. */
static void calibrate_instructions(struct calibration *calibration)
{
    const struct series *series = counters_series(calibration->context->counters, "instructions");
    hwloc_const_cpuset_t allowed = hwloc_topology_get_allowed_cpuset(calibration->hwloc);
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    const struct pmu_verdict *verdict = &calibration->context->plan->verdict;
    g_autoptr(GString) reason = g_string_new(NULL);

    if (verdict->state == VERDICT_MISCOUNTS) {
        printf("instructions on the virtual PMU: ");
        judge_loop(calibration, verdict->evidence);
        return;
    }
    for_each_pointer(const struct counter, counter, series->counters) {
        g_autoptr(GError) error = NULL;
        const unsigned cpu = counter ? (unsigned)counter->place->cpu : 0;
        struct loop_count count;

        if (!counter || !counter->group || !hwloc_bitmap_isset(allowed, cpu) ||
            !g_hash_table_add(tried, GUINT_TO_POINTER(counter->encoding.pmu)))
            continue;
        printf("instructions on %s: ", counter->place->name);
        /* If this fails, so does the count. */
        hwloc_set_cpubind(calibration->hwloc,
                          hwloc_get_pu_obj_by_os_index(calibration->hwloc, cpu)->cpuset,
                          HWLOC_CPUBIND_THREAD);
        if (!instructions_count(&counter->encoding, cpu, LONG_LOOP, &count, &error)) {
            printf("not tested: %s\n", error->message);
            calibration->untested += error->code != ERROR_UNSUPPORTED;
            continue;
        }
        judge_loop(calibration, count);
    }
    if (!g_hash_table_size(tried)) {
        series_state(series, reason);
        printf("instructions: not tested: %s\n", reason->str);
    }
}

static int calibrate(struct calibration *calibration)
{
    const struct plan *plan = calibration->context->plan;
    g_autoptr(GString) reason = g_string_new(NULL);

    traffic_state(calibration->traffic, reason);
    printf("bandwidth counters: %s\n", reason->str);
    for_each_item(const int, node, plan->topology->nodes)
        calibrate_node(calibration, *node);
    calibrate_instructions(calibration);
    if (calibration->advice->len)
        printf("\nTo keep what was found, add this to %s:\n\n[bandwidth]\n%s", plan->config_path,
               calibration->advice->str);

    if (calibration->disagreed)
        return command_fail("the counters disagree with the load in %u of %u tests; if the machine "
                            "was otherwise idle, do not trust them",
                            calibration->disagreed, calibration->compared);
    if (calibration->untested || !calibration->compared)
        return command_fail(calibration->compared ? "not everything could be tested"
                                                  : "this machine has no counters to test");
    return EXIT_SUCCESS;
}

int command_calibrate(int argc, char **argv)
{
    double seconds = 2;
    const GOptionEntry options[] = {
        { "time", 't', 0, G_OPTION_ARG_DOUBLE, &seconds, "How long each load lasts [2]",
          "SECONDS" },
        { 0 },
    };
    g_autoptr(GString) advice = g_string_new(NULL);
    struct dry_run run;
    struct calibration calibration = { &run.set.context, .advice = advice };
    g_autoptr(GError) error = NULL;

    if (!command_parse(&argc, &argv, options, 1))
        return EXIT_USAGE;
    if (!(seconds >= 0.1 && seconds <= 600)) {
        command_fail("--time must be from 0.1 to 600 seconds");
        return EXIT_USAGE;
    }
    calibration.duration = (uint64_t)(seconds * SECOND);
    if (!dry_run_begin(&run, "", argc > 1 ? argv[1] : NULL, &error))
        return command_fail("%s", error->message);

    g_autoptr(GPtrArray) complaints = plan_complaints(run.set.context.plan);
    int status = EXIT_FAILURE;
    if (!run.opened) {
        command_fail("counting needs root: sudo hwperf calibrate");
    } else if (complaints->len) {
        for_each_pointer(const char, complaint, complaints)
            command_fail("%s", complaint);
    } else if (!(calibration.hwloc = topology_load("", true, &error))) {
        command_fail("%s", error->message);
    } else {
        dry_run_settle(&run);
        calibration.traffic = traffic_new(run.set.context.counters);
        traffic_replan(calibration.traffic);
        status = calibrate(&calibration);
        traffic_free(calibration.traffic);
        hwloc_topology_destroy(calibration.hwloc);
    }
    source_set_close(&run.set);
    return status;
}
