#include "sources/bandwidth/planning.h"

#include "sources/bandwidth/peaks.h"
#include "sources/bandwidth/terms.h"
#include "util/each.h"

#include <string.h>

#define DESCRIBE_IT "its events can be described under [bandwidth]"

static void assign(struct plan *plan, const char *pattern, int node, unsigned line)
{
    struct assignment assignment = { .node = node, .line = line };

    g_strlcpy(assignment.pattern, pattern, sizeof(assignment.pattern));
    g_array_append_val(memory_of(plan)->assignments, assignment);
}

/* A map holds only if it has a digit for each box, and the package has a node for each digit. */
static void apply_map(struct plan *plan, const GPtrArray *boxes, const char *map, int package)
{
    g_autoptr(GArray) nodes = topology_nodes_of_package(plan->topology, package, EVEN_OFFLINE);
    g_autofree char *last = g_strdup_printf("_%u", boxes->len - 1);

    if (strlen(map) != boxes->len || nodes->len != (strchr(map, '2') ? 3 : 2) ||
        !g_str_has_suffix(((const struct pmu *)boxes->pdata[boxes->len - 1])->name, last))
        return;
    for (unsigned box = 0; box < boxes->len; box++) {
        const struct pmu *pmu = boxes->pdata[box];
        g_autofree char *pattern = g_strdup_printf("%s::package%d::*", pmu->name, package);

        assign(plan, pattern, g_array_index(nodes, int, map[box] - '0'), 0);
    }
}

static void apply_cluster_maps(struct plan *plan, const struct platform *platform)
{
    g_autoptr(GPtrArray) boxes = terms_boxes(plan, platform->pmu);
    g_autoptr(GArray) packages = topology_packages(plan->topology, EVEN_OFFLINE);

    for (unsigned i = 0; i < MAP_LIMIT && platform->cluster_maps[i]; i++)
        for_each_item(const int, package, packages)
            apply_map(plan, boxes, platform->cluster_maps[i], *package);
}

static void drop_events(struct plan *plan)
{
    GArray *own = memory_of(plan)->events;

    g_ptr_array_set_size(plan->events, (int)(plan->events->len - own->len));
    g_array_set_size(own, 0);
}

static bool succeed(struct plan *plan, const char *platform)
{
    const char *caveat = NULL;

    for_each_item(const struct traffic_event, event, memory_of(plan)->events)
        for_each_item(const struct encoding, encoding, planned(plan, event)->event.encodings)
            caveat = caveat ?: plan_pmu(plan, encoding)->caveat;
    plan_conclude(plan, SOURCE_BANDWIDTH, SOURCE_WORKING, "%s%s%s", platform, caveat ? "; " : "",
                  caveat ?: "");
    return true;
}

static bool add_platform(struct plan *plan, GError **error)
{
    const struct platform *lacking = NULL;

    for (const struct platform *row = platforms; row->name; row++) {
        if (row->processors && !processor_is(&plan->topology->processor, row->processors))
            continue;

        g_autoptr(GPtrArray) boxes = terms_boxes(plan, row->pmu);
        if (!boxes->len && row->driver)
            lacking = row;
        if (!boxes->len)
            continue;
        if (row->unknown)
            return fail(error, ERROR_UNSUPPORTED, "%s: %s; " DESCRIBE_IT, row->name, row->unknown);
        if (terms_add_platform(plan, row, error)) {
            apply_cluster_maps(plan, row);
            return succeed(plan, row->name);
        }
        g_prefix_error(error, "%s: ", row->name);
        if (*error)
            return false;
        drop_events(plan);
    }
    if (lacking)
        return fail(error, ERROR_UNSUPPORTED,
                    "%s: the kernel offers no memory-controller PMU; virtual machines have none, "
                    "and others need %s",
                    lacking->name, lacking->driver);
    return fail(error, ERROR_UNSUPPORTED,
                "the kernel offers no memory-controller PMU that hwperf knows; virtual machines "
                "have none, and for a new processor " DESCRIBE_IT);
}

static bool add_configured(struct plan *plan, const struct bandwidth_settings *settings,
                           struct resolver *resolver, GError **error)
{
    unsigned line = 0;

    if (terms_add_configured(plan, settings, resolver, &line, error))
        return succeed(plan, "as described under [bandwidth]");
    g_prefix_error(error, "%s:%u: ", plan->config_path, line);
    if ((*error)->code == ERROR_INVALID)
        g_ptr_array_add(plan->problems, g_strdup((*error)->message));
    return false;
}

/* The administrator's map replaces a built-in one whole. */
static void apply_configured_map(struct plan *plan, const struct bandwidth_settings *settings)
{
    for_each_item(const struct configured_node, node, settings->nodes) {
        if (!topology_has_node(plan->topology, node->number)) {
            plan_complain(plan, node->line, "this machine has no node%d", node->number);
            continue;
        }
        if (node->channels && memory_of(plan)->assignments->len &&
            !g_array_index(memory_of(plan)->assignments, struct assignment, 0).line)
            g_array_set_size(memory_of(plan)->assignments, 0);
        for (char **pattern = node->channels; pattern && *pattern; pattern++)
            assign(plan, *pattern, node->number, node->channels_line);
    }
}

void bandwidth_plan(struct plan *plan, const void *data, struct resolver *resolver)
{
    const struct bandwidth_settings *settings = data;
    const struct configured_direction *directions = settings->directions;
    const bool described = directions[DIRECTION_READ].specs || directions[DIRECTION_WRITE].specs ||
                           directions[DIRECTION_BOTH].specs;
    struct memory_plan *memory = plan_make_details(plan, SOURCE_BANDWIDTH, sizeof(*memory), 4);
    g_autoptr(GError) error = NULL;

    memory->events = g_array_new(FALSE, FALSE, sizeof(struct traffic_event));
    memory->assignments = g_array_new(FALSE, FALSE, sizeof(struct assignment));
    memory->peaks = g_array_new(FALSE, FALSE, sizeof(struct peak));
    memory->missing_peaks = g_array_new(FALSE, FALSE, sizeof(struct missing_peak));
    if (!plan_has_preset(plan, "bandwidth")) {
        plan_conclude(plan, SOURCE_BANDWIDTH, SOURCE_OFF, "'bandwidth' is not among the presets");
        return;
    }
    if (settings->bytes_line && !described)
        plan_complain(
            plan, settings->bytes_line,
            "bytes_per_count applies only to events that 'read' and 'write', or 'total', name");
    if (!(described ? add_configured(plan, settings, resolver, &error)
                    : add_platform(plan, &error))) {
        drop_events(plan);
        plan_conclude(plan, SOURCE_BANDWIDTH, plan_state_after(error), "%s", error->message);
    }
    apply_configured_map(plan, settings);
    peaks_plan(plan, settings);
}
