/* Drives known traffic on each node, and compares it with the memory controllers' counters. */
#include "cli/calibrate.h"

#include "cli/calibrate_snapshot.h"
#include "cli/calibrate_stream.h"
#include "sources/bandwidth/peaks.h"
#include "util/each.h"

#include <math.h>

/* Caches and prefetchers account for a few percent; a wrong event is out by a factor. */
#define TRAFFIC_TOLERANCE 0.2
#define MOVED_SHARE 0.25 /* of the busiest channel's bytes */
#define GIGA 1e9

struct survey {
    const struct calibration *calibration;
    const struct source_context *context;
    struct traffic *traffic;
    GPtrArray *map;     /* lines for [bandwidth] */
    GHashTable *mapped; /* the channels that they name */
    bool map_overlaps;
};

/* The names of the channels that moved. The caller frees the array. */
static GPtrArray *moved_channels(const struct traffic *traffic, const struct snapshot *counted)
{
    GPtrArray *names = g_ptr_array_new();
    double most = 0;

    for_each_item(const double, bytes, counted->channels)
        most = fmax(most, *bytes);
    for (unsigned i = 0; i < counted->channels->len; i++)
        if (g_array_index(counted->channels, double, i) > most * MOVED_SHARE)
            g_ptr_array_add(
                names, (char *)((const struct channel *)traffic_channels(traffic)->pdata[i])->name);
    return names;
}

static void note_channels(struct survey *survey, int node, const struct snapshot *counted,
                          bool for_the_map)
{
    g_autoptr(GPtrArray) moved = moved_channels(survey->traffic, counted);
    g_autoptr(GString) names = g_string_new(NULL);

    for_each_pointer(char, name, moved) {
        g_string_append_printf(names, " %s", name);
        survey->map_overlaps |= for_the_map && !g_hash_table_add(survey->mapped, name);
    }
    evidence_remark(survey->calibration->evidence, "channels that moved:%s",
                    moved->len ? names->str : " none");
    if (for_the_map)
        g_ptr_array_add(survey->map, g_strdup_printf("node%d.channels =%s", node, names->str));
}

/* Memory with no CPUs is often beyond the controllers, and then rightly counts nothing. */
static bool is_beyond_controllers(const struct survey *survey, int node,
                                  const struct snapshot *counted, double driven)
{
    return isnan(counted->node) && counted->machine < driven * TRAFFIC_TOLERANCE &&
           !topology_node_has_cpus(survey->context->plan->topology, node);
}

static void compare(struct survey *survey, int node, enum traffic_figure figure,
                    const struct snapshot *counted, double driven)
{
    static const char *const names[] = { [TRAFFIC_READ] = "bandwidth.read",
                                         [TRAFFIC_WRITE] = "bandwidth.write",
                                         [TRAFFIC_TOTAL] = "bandwidth.total" };
    struct evidence *evidence = survey->calibration->evidence;
    const bool attributed = !isnan(counted->node);
    const enum source_state state = traffic_state(survey->traffic, NULL);
    g_autofree char *place = attributed ? g_strdup_printf("node%d", node) : g_strdup("all");

    if (state != SOURCE_WORKING && state != SOURCE_FAILING)
        return;
    if (isnan(counted->machine)) {
        evidence_skip(evidence, names[figure], ERROR_FAILED, "it had no value throughout the load");
        return;
    }
    if (is_beyond_controllers(survey, node, counted, driven)) {
        evidence_remark(evidence, "no counter sees this node's memory");
        return;
    }

    const bool agrees =
        evidence_add(evidence, &(struct finding){ names[figure], place, "B", driven,
                                                  driven * (1 - TRAFFIC_TOLERANCE),
                                                  driven * (1 + TRAFFIC_TOLERANCE),
                                                  attributed ? counted->node : counted->machine });
    if (!attributed)
        evidence_remark(evidence, "counted in the whole machine");
    /* Where the counters hardly saw the load, which of them moved most is noise. */
    if (figure != TRAFFIC_WRITE && counted->machine >= driven * TRAFFIC_TOLERANCE)
        note_channels(survey, node, counted, agrees && !attributed);
}

/* Returns the rate reached, in bytes a second. */
static double drive(struct survey *survey, struct stream *stream, int node, bool writes)
{
    const struct calibration *calibration = survey->calibration;
    struct counters *counters = survey->context->counters;
    const struct traffic *traffic = survey->traffic;
    uint64_t unused = 0;
    /* A store also reads its line, so undivided counters can be held only to the reads. */
    const bool directed =
        flow_value(traffic_flow(traffic, LEVEL_MACHINE, 0), TRAFFIC_READ, &unused);
    const bool undivided =
        !directed && flow_value(traffic_flow(traffic, LEVEL_MACHINE, 0), TRAFFIC_TOTAL, &unused);
    const enum traffic_figure figure = writes      ? TRAFFIC_WRITE
                                       : undivided ? TRAFFIC_TOTAL
                                                   : TRAFFIC_READ;

    evidence_begin_load(calibration->evidence, "%s %zu MiB of node%d",
                        writes ? "writing" : "reading", stream_size(stream) >> 20, node);

    struct snapshot quiet = snapshot_take(counters, traffic, node, figure);
    g_usleep(calibration->duration / 2 / MICROSECOND);

    struct snapshot before = snapshot_take(counters, traffic, node, figure);
    const struct stream_run load = stream_run(stream, writes, calibration->duration);
    struct snapshot counted = snapshot_take(counters, traffic, node, figure);

    snapshot_subtract(&counted, &before, &quiet);
    evidence_time_load(calibration->evidence, load.nanoseconds);
    if (writes && undivided)
        evidence_skip(calibration->evidence, "bandwidth.write", ERROR_UNSUPPORTED,
                      "the counters cannot tell reads from writes");
    else
        compare(survey, node, figure, &counted, (double)load.bytes);
    snapshot_clear(&counted);
    snapshot_clear(&before);
    snapshot_clear(&quiet);
    return (double)load.bytes / (double)load.nanoseconds * SECOND;
}

static void calibrate_node(struct survey *survey, int node)
{
    hwloc_topology_t hwloc = survey->calibration->hwloc;
    struct evidence *evidence = survey->calibration->evidence;
    hwloc_obj_t object = hwloc_get_numanode_obj_by_os_index(hwloc, (unsigned)node);
    const struct peak *peak = peaks_find(survey->context->plan, LEVEL_NODE, node);
    g_autofree char *name = g_strdup_printf("node%d", node);
    g_autoptr(GError) error = NULL;

    if (!object || !object->attr->numanode.local_memory) {
        evidence_skip(evidence, name, ERROR_UNSUPPORTED, "it has no memory that may be used");
        return;
    }

    struct stream *stream = stream_new(hwloc, object, &error);
    if (!stream) {
        evidence_skip(evidence, name, ERROR_FAILED, error->message);
        return;
    }

    const double reading = drive(survey, stream, node, false);
    const double best = fmax(reading, drive(survey, stream, node, true));
    stream_free(stream);
    if (peak) {
        evidence_remark(evidence, "%s's best rate: %.2f GB/s, %.0f%% of the peak from %s", name,
                        best / GIGA, best / (double)peak->bytes_per_second * 100, peak->origin);
        return;
    }
    evidence_remark(evidence, "%s's best rate: %.2f GB/s", name, best / GIGA);
    evidence_advise(evidence, "%s.max = %.2f GB/s  # as reached; the bus may allow more", name,
                    best / GIGA);
}

void calibrate_bandwidth(const struct calibration *calibration, const struct dry_run *run)
{
    const struct plan *plan = run->set.context.plan;
    g_autoptr(GString) reason = g_string_new(NULL);
    g_autoptr(GPtrArray) map = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) mapped = g_hash_table_new(g_str_hash, g_str_equal);
    struct survey survey = { calibration, &run->set.context, traffic_new(run->set.context.counters),
                             map, mapped };

    traffic_replan(survey.traffic);

    const enum source_state state = traffic_state(survey.traffic, reason);
    evidence_begin_preset(calibration->evidence, "bandwidth", state, reason->str);
    for_each_item(const struct traffic_event, event, memory_of(plan)->events)
        evidence_add_event(calibration->evidence, plan, planned(plan, event));
    for_each_item(const int, node, plan->topology->nodes)
        calibrate_node(&survey, *node);
    if (survey.map_overlaps) {
        evidence_skip(calibration->evidence, "nodeN.channels", ERROR_UNSUPPORTED,
                      "some channels move for several nodes, so no map fits");
    } else {
        for_each_pointer(const char, line, map)
            evidence_advise(calibration->evidence, "%s", line);
    }
    traffic_free(survey.traffic);
}
