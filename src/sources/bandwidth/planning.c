#include "sources/bandwidth/planning.h"

#include "plan/builtins.h"
#include "sources/bandwidth/terms.h"
#include "util/each.h"

#include <string.h>

#define DESCRIBE_IT "its events can be described under [bandwidth]"

static void assign(struct plan *plan, const char *pattern, int node, unsigned line)
{
    struct assignment assignment = { .node = node, .line = line };

    g_strlcpy(assignment.pattern, pattern, sizeof(assignment.pattern));
    g_array_append_val(plan->assignments, assignment);
}

/* A map holds only if it has a digit for each box, and the package has a node for each digit. */
static void apply_map(struct plan *plan, const GPtrArray *boxes, const char *map, int package)
{
    g_autoptr(GArray) nodes = topology_nodes_of_package(plan->topology, package);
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
    g_autoptr(GArray) packages = topology_packages(plan->topology);

    if (plan->topology->may_hide_node)
        return;
    for (unsigned i = 0; i < MAP_LIMIT && platform->cluster_maps[i]; i++)
        for_each_item(const int, package, packages)
            apply_map(plan, boxes, platform->cluster_maps[i], *package);
}

static bool add_platform(struct plan *plan, GError **error)
{
    const struct processor *processor = &plan->topology->processor;
    g_autofree char *identity = g_strdup_printf("%s-%X-%X %s", processor->vendor, processor->family,
                                                processor->model, processor->brand);
    const unsigned events_before = plan->events->len;
    const struct platform *lacking = NULL;

    for (const struct platform *row = platforms; row->name; row++) {
        if (row->processor && !g_regex_match_simple(row->processor, identity, 0, 0))
            continue;

        g_autoptr(GPtrArray) boxes = terms_boxes(plan, row->pmu);
        if (!boxes->len && row->driver)
            lacking = row;
        if (!boxes->len)
            continue;
        if (row->unknown)
            return fail(error, ERROR_UNSUPPORTED, "%s: %s; " DESCRIBE_IT, row->name, row->unknown);
        if (terms_add_platform(plan, row, error)) {
            plan->bandwidth_reason = g_strdup(row->name);
            apply_cluster_maps(plan, row);
            return true;
        }
        g_prefix_error(error, "%s: ", row->name);
        if (*error)
            return false;
        g_ptr_array_set_size(plan->events, (int)events_before);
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

    if (terms_add_configured(plan, settings, resolver, &line, error)) {
        plan->bandwidth_reason = g_strdup("as described under [bandwidth]");
        return true;
    }
    g_prefix_error(error, "%s:%u: ", plan->config_path, line);
    if ((*error)->code == ERROR_INVALID)
        g_ptr_array_add(plan->problems, g_strdup((*error)->message));
    return false;
}

static void add_caveat(struct plan *plan, unsigned first_event)
{
    const char *caveat = NULL;

    for (unsigned i = first_event; i < plan->events->len; i++) {
        const struct planned_event *event = plan->events->pdata[i];

        for_each_item(const struct encoding, encoding, event->event.encodings)
            caveat = caveat ?: plan_pmu(plan, encoding)->caveat;
    }

    g_autofree char *reason = plan->bandwidth_reason;
    plan->bandwidth_reason = g_strjoin("; ", reason, caveat, NULL);
}

/* The administrator's map replaces a built-in one whole. */
static void apply_configured_map(struct plan *plan, const struct bandwidth_settings *settings)
{
    for_each_item(const struct configured_node, node, settings->nodes) {
        if (!topology_has_node(plan->topology, node->number)) {
            g_ptr_array_add(plan->problems,
                            g_strdup_printf("%s:%u: this machine has no node%d", plan->config_path,
                                            node->line, node->number));
            continue;
        }
        if (node->channels && plan->assignments->len &&
            !g_array_index(plan->assignments, struct assignment, 0).line)
            g_array_set_size(plan->assignments, 0);
        for (char **pattern = node->channels; pattern && *pattern; pattern++)
            assign(plan, *pattern, node->number, node->channels_line);
    }
}

void platforms_plan(struct plan *plan, const struct bandwidth_settings *settings,
                    struct resolver *resolver)
{
    const struct configured_direction *directions = settings->directions;
    const bool described = directions[DIRECTION_READ].specs || directions[DIRECTION_WRITE].specs ||
                           directions[DIRECTION_BOTH].specs;
    const unsigned events_before = plan->events->len;
    g_autoptr(GError) error = NULL;

    if (!(plan->presets & PRESET_BIT(PRESET_BANDWIDTH))) {
        plan->bandwidth_state = SOURCE_OFF;
        plan->bandwidth_reason = g_strdup("'bandwidth' is not among the presets");
        return;
    }
    if (settings->bytes_line && !described)
        g_ptr_array_add(plan->problems,
                        g_strdup_printf("%s:%u: bytes_per_count applies only to events that 'read' "
                                        "and 'write', or 'total', name",
                                        plan->config_path, settings->bytes_line));
    if (!(described ? add_configured(plan, settings, resolver, &error)
                    : add_platform(plan, &error))) {
        g_ptr_array_set_size(plan->events, (int)events_before);
        plan->bandwidth_state = error->code == ERROR_UNSUPPORTED ? SOURCE_ABSENT : SOURCE_FAILING;
        plan->bandwidth_reason = g_strdup(error->message);
    }
    add_caveat(plan, events_before);
    apply_configured_map(plan, settings);
}
