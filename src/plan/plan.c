#include "plan/plan.h"

#include "perf/group_planner.h"
#include "plan/recipes.h"
#include "util/cpulist.h"
#include "util/each.h"
#include "util/words.h"

static void planned_event_free(void *data)
{
    struct planned_event *event = data;

    g_free(event->name);
    g_free(event->spec);

    g_free(event->reason);
    event_clear(&event->event);
    g_free(event);
}

struct plan *plan_placeholder(void)
{
    struct plan *plan = g_new0(struct plan, 1);

    plan->is_placeholder = true;
    plan->pause_group = NO_GROUP;
    plan->topology = topology_new();
    plan->pmus = pmus_new("");
    plan->events = g_ptr_array_new_with_free_func(planned_event_free);
    plan->recipes = g_array_new(FALSE, FALSE, sizeof(struct planned_recipe));
    plan->pinned = g_array_new(FALSE, FALSE, sizeof(struct encoding));
    plan->problems = g_ptr_array_new_with_free_func(g_free);
    for (unsigned id = 0; id < SOURCE_LIMIT; id++)
        plan->parts[id].state = SOURCE_OFF;
    return plan;
}

static void part_clear(struct plan_part *part)
{
    for (unsigned i = 0; part->details && i < part->array_count; i++)
        g_clear_pointer(&((GArray **)part->details)[i], g_array_unref);
    g_free(part->details);
    g_free(part->reason);
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    topology_free(plan->topology);
    pmus_free(plan->pmus);
    g_ptr_array_unref(plan->events);
    g_clear_pointer(&plan->cpus, g_array_unref);
    g_clear_pointer(&plan->spared_cpus, g_array_unref);
    g_array_unref(plan->recipes);
    g_array_unref(plan->pinned);
    g_free(plan->config_path);
    g_ptr_array_unref(plan->problems);
    g_free(plan->presets);
    for (unsigned id = 0; id < SOURCE_LIMIT; id++)
        part_clear(&plan->parts[id]);
    g_free(plan);
}

struct planned_event *plan_add(struct plan *plan, unsigned source, const char *name,
                               const char *spec)
{
    struct planned_event *event = g_new0(struct planned_event, 1);

    event->name = g_strdup(name);
    event->spec = g_strdup(spec);
    event->source = source;
    event_init(&event->event);
    g_ptr_array_add(plan->events, event);
    return event;
}

static const GArray *encodings_at(const struct plan *plan, unsigned index)
{
    return ((const struct planned_event *)plan->events->pdata[index])->event.encodings;
}

static bool have_same_lanes(const struct plan *plan, const GArray *one, const GArray *other)
{
    for (unsigned i = 0; i < MIN(one->len, other->len); i++)
        if (lane_number(group_lane(plan->pmus, &g_array_index(one, struct encoding, i))) !=
            lane_number(group_lane(plan->pmus, &g_array_index(other, struct encoding, i))))
            return false;
    return one->len == other->len;
}

bool plan_bundle(struct plan *plan, unsigned first)
{
    if (plan->events->len - first > GROUP_LIMIT || plan->bundles == UINT16_MAX)
        return false;
    for (unsigned i = first; i < plan->events->len; i++)
        if (!have_same_lanes(plan, encodings_at(plan, first), encodings_at(plan, i)))
            return false;
    plan->bundles++;
    for (unsigned i = first; i < plan->events->len; i++)
        for_each_item(struct encoding, encoding, encodings_at(plan, i))
            encoding->bundle = plan->bundles;
    return true;
}

void *plan_make_details(struct plan *plan, unsigned source, unsigned size, unsigned array_count)
{
    struct plan_part *part = &plan->parts[source];

    part->size = size;
    part->array_count = array_count;
    return part->details = g_malloc0(size);
}

void plan_conclude(struct plan *plan, unsigned source, enum source_state state, const char *format,
                   ...)
{
    char *earlier = plan->parts[source].reason; /* it may be among the arguments */
    va_list arguments;

    va_start(arguments, format);
    plan->parts[source].state = state;
    plan->parts[source].reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(earlier);
}

void plan_complain(const struct plan *plan, unsigned line, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(plan->problems, g_strdup_printf("%s:%u: %s", plan->config_path, line, cause));
}

void plan_pin(struct plan *plan, const GArray *encodings)
{
    if (encodings)
        g_array_append_vals(plan->pinned, encodings->data, encodings->len);
}

void plan_describe_spared(const struct plan *plan, GString *out)
{
    cpulist_print(plan->spared_cpus,
                  g_string_append(out, plan->spared_cpus->len == 1 ? "CPU " : "CPUs "));
    g_string_append(out, " left out as nohz_full: " TO_COUNT_NOHZ_FULL);
}

bool plan_has_preset(const struct plan *plan, const char *preset)
{
    return words_overlap(plan->presets, preset);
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
           !(plan->spared_cpus && cpulist_has(plan->spared_cpus, cpu)) &&
           (pmu->kind == PMU_UNCORE || cpulist_has(plan->cpus, cpu));
}
