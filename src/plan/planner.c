#include "plan/planner.h"

#include "perf/fabrics.h"
#include "perf/group_planner.h"
#include "perf/topology_discovery.h"
#include "plan/neighbours.h"
#include "util/cpulist.h"
#include "util/each.h"
#include "util/words.h"

static void add_leaders(struct plan *plan)
{
    g_autoptr(GArray) encodings = g_array_new(FALSE, FALSE, sizeof(struct encoding));

    for_each_pointer(const struct planned_event, event, plan->events)
        g_array_append_vals(encodings, event->event.encodings->data, event->event.encodings->len);

    g_autoptr(GArray) leaders = group_missing_leaders(encodings);
    for_each_item(const struct encoding, leader, leaders) {
        const struct pmu *pmu = plan_pmu(plan, leader);
        g_autofree char *spec = g_strconcat(pmu->name, "/slots/", NULL);
        g_autofree char *name = g_strdup_printf("%s%u", spec, leader->exclude);

        event_add(&plan_add(plan, NO_SOURCE, name, spec)->event, plan->pmus, pmu, *leader);
    }
}

static void add_parts(struct plan *plan, const struct config *config, enum vendor_patience patience)
{
    struct resolver *resolver = resolver_new(plan->pmus, patience);

    for (unsigned id = 0; config->types[id]; id++)
        if (config->types[id]->plan)
            config->types[id]->plan(plan, config->settings[id], resolver);
    plan->retry_delay = vendor_retry_delay(resolver_catalog(resolver)->vendor);
    resolver_free(resolver);
    add_leaders(plan);
    neighbours_consider(plan);
}

/* Uncore units count whatever `cpus` says, so a list must spare the CPUs that it leaves out too. */
static GArray *spared_cpus(const struct config *config, const char *root)
{
    g_autoptr(GArray) cpus = neighbours_nohz_full(root);

    for (unsigned i = cpus && config->cpus_are_named ? cpus->len : 0; i--;)
        if (cpulist_has(config->cpus, g_array_index(cpus, unsigned, i)))
            g_array_remove_index(cpus, i);
    return cpus && cpus->len ? g_steal_pointer(&cpus) : NULL;
}

static void choose_presets(struct plan *plan, const struct config *config)
{
    GString *presets = g_string_new(config->presets);

    for (unsigned id = 0; config->types[id]; id++) {
        const struct part_type *type = config->types[id];

        if (!(config->borrowed >> id & 1) || !type->lent_preset)
            continue;
        g_string_append_printf(presets, " %s", type->lent_preset);
        plan->parts[id].is_borrowed = !words_overlap(config->presets, type->optional_presets);
    }
    plan->presets = g_string_free(presets, FALSE);
}

struct plan *planner_run(const struct config *config, const char *root, const struct plan *earlier,
                         enum vendor_patience patience, GError **error)
{
    struct topology *topology = topology_discover(root, error);

    if (!topology)
        return NULL;

    struct plan *plan = plan_placeholder();
    topology_free(plan->topology);
    pmus_free(plan->pmus);
    plan->is_placeholder = false;
    if (earlier) {
        topology_remember(topology, earlier->topology);
        /* A host may have withheld its counters just when they were tested. */
        if (earlier->verdict.state == VERDICT_TRUSTED)
            plan->verdict = earlier->verdict;
    }
    plan->topology = topology;
    plan->pmus = pmus_scan(root);
    fabrics_correct(plan->pmus, topology);
    choose_presets(plan, config);
    plan->cpus = config->cpus ? g_array_ref(config->cpus) : NULL;
    plan->spared_cpus = spared_cpus(config, root);
    plan->presets_are_named = config->presets_are_named;
    plan->pause_group = config->pause_group;
    plan->config_path = g_strdup(config->path);
    plan->config_found = config->found;
    for_each_pointer(const char, problem, config->problems)
        g_ptr_array_add(plan->problems, g_strdup(problem));
    add_parts(plan, config, patience);
    return plan;
}
