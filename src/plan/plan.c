#include "plan/plan.h"

#include "util/cpulist.h"
#include "util/each.h"

static void planned_event_free(void *data)
{
    struct planned_event *event = data;

    g_free(event->name);
    g_free(event->spec);
    g_free(event->channel);
    g_free(event->reason);
    event_clear(&event->event);
    g_free(event);
}

struct plan *plan_new(void)
{
    struct plan *plan = g_new0(struct plan, 1);

    plan->events = g_ptr_array_new_with_free_func(planned_event_free);
    plan->problems = g_ptr_array_new_with_free_func(g_free);
    plan->assignments = g_array_new(FALSE, TRUE, sizeof(struct assignment));
    plan->peaks = g_array_new(FALSE, TRUE, sizeof(struct peak));
    return plan;
}

struct plan *plan_placeholder(void)
{
    struct plan *plan = plan_new();

    plan->is_placeholder = true;
    plan->pause_group = NO_GROUP;
    plan->sampling.state = SOURCE_OFF;
    plan->topology = topology_new();
    plan->pmus = pmus_new("");
    return plan;
}

static void sampling_plan_clear(struct sampling_plan *sampling)
{
    g_free(sampling->reason);
    g_free(sampling->event);
    g_clear_pointer(&sampling->encodings, g_array_unref);
    g_clear_pointer(&sampling->companions, g_array_unref);
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    topology_free(plan->topology);
    pmus_free(plan->pmus);
    g_ptr_array_unref(plan->events);
    g_clear_pointer(&plan->cpus, g_array_unref);
    g_free(plan->config_path);
    g_ptr_array_unref(plan->problems);
    g_free(plan->bandwidth_reason);
    g_array_unref(plan->assignments);
    g_array_unref(plan->peaks);
    sampling_plan_clear(&plan->sampling);
    g_free(plan);
}

struct planned_event *plan_add(struct plan *plan, const char *name, const char *spec)
{
    struct planned_event *event = g_new0(struct planned_event, 1);

    event->name = g_strdup(name);
    event->spec = g_strdup(spec);
    event_init(&event->event);
    g_ptr_array_add(plan->events, event);
    return event;
}

void plan_reject(const struct plan *plan, struct planned_event *event, enum event_state state,
                 const char *reason)
{
    g_free(event->reason);
    event->state = state;
    event->reason = event->line
                        ? g_strdup_printf("%s:%u: %s", plan->config_path, event->line, reason)
                        : g_strdup(reason);
    g_array_set_size(event->event.encodings, 0);
}

GPtrArray *plan_complaints(const struct plan *plan)
{
    GPtrArray *complaints = g_ptr_array_new();

    g_ptr_array_extend(complaints, plan->problems, NULL, NULL);
    for_each_pointer(const struct planned_event, event, plan->events)
        if (event->state == EVENT_INVALID)
            g_ptr_array_add(complaints, event->reason);
    return complaints;
}

const struct pmu *plan_pmu(const struct plan *plan, const struct encoding *encoding)
{
    return plan->pmus->all->pdata[encoding->pmu];
}

bool plan_counts_on(const struct plan *plan, const struct encoding *encoding, unsigned cpu)
{
    const struct pmu *pmu = plan_pmu(plan, encoding);
    const struct cpu *known = cpu < CPU_LIMIT ? topology_cpu(plan->topology, cpu) : NULL;

    return known && known->online && cpulist_has(pmu->cpus, cpu) &&
           (pmu->kind == PMU_UNCORE || cpulist_has(plan->cpus, cpu));
}
