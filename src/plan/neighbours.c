#include "plan/neighbours.h"

#include "perf/headroom.h"
#include "util/cpulist.h"
#include "util/each.h"
#include "util/files.h"

#define WANTED_HEADROOM 3 /* perf stat's own defaults, or a pair and one more */

GArray *neighbours_nohz_full(const char *root)
{
    g_autofree char *text = file_text("%s/sys/devices/system/cpu/nohz_full", root);
    g_autoptr(GArray) cpus = text ? cpulist_parse(text, NULL) : NULL;

    return cpus && cpus->len ? g_steal_pointer(&cpus) : NULL;
}

static int headroom_of(const struct plan *plan)
{
    g_autoptr(GArray) encodings = g_array_copy(plan->pinned);

    /* A loan ends soon, and must not cost the archive its usual events. */
    for_each_pointer(const struct planned_event, event, plan->events)
        if (event->source == NO_SOURCE || !plan->parts[event->source].is_borrowed)
            g_array_append_vals(encodings, event->event.encodings->data,
                                event->event.encodings->len);
    return headroom_beside(plan->pmus, encodings);
}

/* Returns whether there were any. */
static bool drop_optional(const struct plan *plan)
{
    bool any = false;

    for_each_pointer(struct planned_event, event, plan->events) {
        if (!event->is_optional || event->state != EVENT_COUNTING)
            continue;
        plan_reject(plan, event, EVENT_REMOVED,
                    "left out so that other programs have three counters; to count it, name 'core' "
                    "in [agent] presets");
        any = true;
    }
    return any;
}

static void remark_on(const struct plan *plan, struct planned_event *event)
{
    const struct encoding *first = &g_array_index(event->event.encodings, struct encoding, 0);
    GString *remark = g_string_new(NULL);

    if (plan->spared_cpus && event->event.shape.scope == SCOPE_CPU)
        plan_describe_spared(plan, remark);
    if (plan->pmus->is_mediated && plan_pmu(plan, first)->kind == PMU_CORE &&
        first->exclude & EXCLUDE_GUEST)
        g_string_append_printf(remark, "%sguests are left out, because KVM gives them the PMU",
                               remark->len ? "; " : "");
    event->reason = g_string_free(remark, !remark->len);
}

void neighbours_consider(struct plan *plan)
{
    plan->headroom = headroom_of(plan);
    if (plan->headroom != HEADROOM_UNKNOWN && plan->headroom < WANTED_HEADROOM &&
        drop_optional(plan))
        plan->headroom = headroom_of(plan);
    for_each_pointer(struct planned_event, event, plan->events)
        if (event->state == EVENT_COUNTING && event->event.encodings->len)
            remark_on(plan, event);
}
