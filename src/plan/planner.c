#include "plan/planner.h"

#include "perf/fabrics.h"
#include "perf/grouping.h"
#include "perf/resolver.h"
#include "perf/topology_discovery.h"
#include "plan/builtins.h"
#include "plan/open.h"
#include "sources/bandwidth/peaks.h"
#include "sources/bandwidth/planning.h"
#include "util/each.h"

static bool is_builtin_spec(const char *spec)
{
    for (const struct builtin_event *builtin = builtin_events; builtin->name; builtin++)
        if (g_str_equal(builtin->spec, spec))
            return true;
    return false;
}

static void resolve(struct plan *plan, struct resolver *resolver, struct planned_event *event)
{
    static const enum event_state states[] = {
        [ERROR_UNSUPPORTED] = EVENT_UNSUPPORTED,
        [ERROR_INVALID] = EVENT_INVALID,
        [ERROR_FAILED] = EVENT_FAILED,
    };
    g_autoptr(GError) error = NULL;

    if (resolver_resolve(resolver, event->spec, &event->event, &error) &&
        virtual_pmu_admit(&plan->verdict, plan->pmus, &event->event, &error))
        return;
    if (error->code == ERROR_INVALID && is_builtin_spec(event->spec)) {
        /* It is spelt right, so the PMU lacks it. */
        g_autofree char *reason = g_strdup_printf("this machine does not offer %s", event->spec);

        plan_reject(plan, event, EVENT_UNSUPPORTED, reason);
    } else {
        plan_reject(plan, event, states[error->code], error->message);
    }
}

/* One that would fail is not put off, so that its state tells the truth from the start. */
static void add_builtin(struct plan *plan, struct resolver *resolver,
                        const struct builtin_event *builtin)
{
    struct planned_event *event = plan_add(plan, builtin->name, builtin->spec);

    resolve(plan, resolver, event);
    if (!builtin->on_demand || *plan->pmus->root)
        return;
    for_each_item(const struct encoding, encoding, event->event.encodings)
        for_each_item(const struct cpu, cpu, plan->topology->cpus)
            if (!event->on_demand && plan_counts_on(plan, encoding, cpu->id))
                event->on_demand = open_probe(encoding, cpu->id) == 0;
}

static bool is_redefined(const struct config *config, const char *name)
{
    for_each_pointer(const struct configured_event, event, config->events)
        if (g_str_equal(event->name, name))
            return true;
    return false;
}

static bool has_leader(const struct plan *plan, const struct encoding *member)
{
    for_each_pointer(const struct planned_event, event, plan->events)
        for_each_item(const struct encoding, encoding, event->event.encodings)
            if (encoding->grouping == GROUPING_SLOTS && encoding->pmu == member->pmu &&
                encoding->exclude == member->exclude)
                return true;
    return false;
}

static void add_leader(struct plan *plan, const struct encoding *member)
{
    const struct pmu *pmu = plan_pmu(plan, member);
    g_autofree char *spec = g_strconcat(pmu->name, "/slots/", NULL);
    g_autofree char *name = g_strdup_printf("%s%u", spec, member->exclude);
    struct planned_event *leader = plan_add(plan, name, spec);

    leader->purpose = PURPOSE_LEADER;
    event_add(&leader->event, plan->pmus, pmu, grouping_leader_of(member));
}

static void add_topdown_leaders(struct plan *plan)
{
    /* By index, because the array grows. */
    for (unsigned i = 0; i < plan->events->len; i++) {
        const struct planned_event *event = plan->events->pdata[i];

        for_each_item(const struct encoding, encoding, event->event.encodings)
            if (encoding->grouping == GROUPING_TOPDOWN && !has_leader(plan, encoding))
                add_leader(plan, encoding);
    }
}

static void add_events(struct plan *plan, const struct config *config)
{
    struct resolver *resolver = resolver_new(plan->pmus);

    for (const struct builtin_event *builtin = builtin_events; builtin->name; builtin++)
        if ((config->presets & PRESET_BIT(builtin->preset)) && !is_redefined(config, builtin->name))
            add_builtin(plan, resolver, builtin);
    platforms_plan(plan, &config->bandwidth, resolver);
    peaks_plan(plan, &config->bandwidth);
    for_each_pointer(const struct configured_event, configured, config->events) {
        struct planned_event *event = plan_add(plan, configured->name, configured->spec);

        event->line = configured->line;
        resolve(plan, resolver, event);
    }
    add_topdown_leaders(plan);
    sampling_plan_make(plan, &config->sampling, resolver);
    resolver_free(resolver);
}

struct plan *planner_run(const struct config *config, const char *root, const struct plan *earlier,
                         GError **error)
{
    struct topology *topology = topology_discover(root, error);

    if (!topology)
        return NULL;

    struct plan *plan = plan_new();
    if (earlier) {
        topology_remember(topology, earlier->topology);
        /* A host may have withheld its counters just when they were tested. */
        if (earlier->verdict.state == VERDICT_TRUSTED)
            plan->verdict = earlier->verdict;
    }
    plan->topology = topology;
    plan->pmus = pmus_scan(root);
    fabrics_correct(plan->pmus, topology);
    plan->presets = config->presets;
    plan->cpus = config->cpus ? g_array_ref(config->cpus) : NULL;
    plan->pause_group = config->pause_group;
    plan->config_path = g_strdup(config->path);
    plan->config_found = config->found;
    for_each_pointer(const char, problem, config->problems)
        g_ptr_array_add(plan->problems, g_strdup(problem));
    add_events(plan, config);
    return plan;
}
