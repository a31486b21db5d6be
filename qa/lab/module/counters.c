// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Which events fit on a PMU together. The rules are those of the kernel's arch/x86/events. */
#include "labpmu.h"

#include <linux/module.h>

#define EVENT_FIELD 0xffULL
#define EVENT_AND_UMASK 0xffffULL
#define SLOTS 0x0400ULL
#define SLOTS_COUNTER 3
#define FIRST_METRIC 0x8000ULL

/* Where an event keeps its wishes. With no general counters, it needs its fixed one. */
#define fixed_counter(event) ((event)->hw.idx)
#define general_counters(event) ((event)->hw.config_base)

/*
 * The real driver accepts a top-down event whose exclusions differ from its leader's, and silently
 * counts it with the leader's. Refusing it makes that mistake visible.
 */
static bool strict = true;
module_param(strict, bool, 0644);
MODULE_PARM_DESC(strict, "refuse a top-down event whose exclusions are not its leader's");

static bool roomy;
module_param(roomy, bool, 0644);
MODULE_PARM_DESC(roomy, "let any number of events count at once, so that a witness need not scale");

static void add_demand(struct lab_demand *demand, const struct perf_event *event, int sign)
{
    if (fixed_counter(event) == NO_FIXED)
        demand->general += sign * (int)general_counters(event);
    else if (general_counters(event))
        demand->prefers[fixed_counter(event)] += sign;
    else
        demand->needs[fixed_counter(event)] += sign;
}

/* The driver assigns all counters afresh whenever an event is added, so only the sums matter. */
static bool fits(const struct lab_pmu *lab, const struct lab_demand *demand)
{
    int general = demand->general;
    unsigned int i;

    if (roomy)
        return true;
    for (i = 0; i < ARRAY_SIZE(demand->needs); i++) {
        if (demand->needs[i] > 1)
            return false;
        general += max(demand->needs[i] + demand->prefers[i] - 1, 0);
    }
    return general <= lab->counters;
}

bool counters_take(struct perf_event *event)
{
    const struct lab_pmu *lab = to_lab(event->pmu);

    add_demand(this_cpu_ptr(lab->busy), event, 1);
    if (fits(lab, this_cpu_ptr(lab->busy)))
        return true;
    counters_release(event);
    return false;
}

void counters_release(struct perf_event *event)
{
    add_demand(this_cpu_ptr(to_lab(event->pmu)->busy), event, -1);
}

/* Like the x86 drivers, refuse at open time a group that can never fit. */
static int check_group(const struct lab_pmu *lab, struct perf_event *event)
{
    struct perf_event *leader = event->group_leader, *sibling;
    struct lab_demand demand = { 0 };

    if (leader == event || lab->any_group)
        return 0;
    if (lab->no_groups)
        return -EINVAL;
    add_demand(&demand, event, 1);
    if (leader->pmu == event->pmu)
        add_demand(&demand, leader, 1);
    for_each_sibling_event(sibling, leader)
        if (sibling->pmu == event->pmu)
            add_demand(&demand, sibling, 1);
    return fits(lab, &demand) ? 0 : -EINVAL;
}

static bool have_same_exclusions(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    return a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
           a->exclude_host == b->exclude_host && a->exclude_guest == b->exclude_guest;
}

static bool may_follow(const struct perf_event *leader, const struct perf_event *metric)
{
    return leader != metric && leader->pmu == metric->pmu &&
           fixed_counter(leader) == SLOTS_COUNTER && !leader->attr.sample_period &&
           !metric->attr.sample_period &&
           (!strict || have_same_exclusions(&leader->attr, &metric->attr));
}

int counters_admit(struct perf_event *event, u64 config, int fixed)
{
    const struct lab_pmu *lab = to_lab(event->pmu);
    const u64 code = config & EVENT_AND_UMASK;
    const u64 metric = (code - FIRST_METRIC) >> 8;
    const bool is_pseudo = !(code & EVENT_FIELD); /* no general counter knows event 0 */
    const bool is_metric = is_pseudo && metric < lab->metrics;

    if (is_metric || (lab->metrics && code == SLOTS)) {
        if (config != code || event->attr.config1 || event->attr.config2)
            return -EINVAL;
        fixed = is_metric ? MAX_FIXED + metric : SLOTS_COUNTER;
    }
    if (is_metric) {
        if (!may_follow(event->group_leader, event))
            return -EINVAL;
        event->event_caps |= PERF_EV_CAP_SIBLING;
    }
    fixed_counter(event) = fixed;
    if (fixed != NO_FIXED)
        general_counters(event) = !is_pseudo;
    else
        general_counters(event) =
            lab->pair_mask && (config & lab->pair_mask) == lab->pair_code ? 2 : 1;
    return check_group(lab, event);
}

bool counters_is_share(const struct perf_event *event)
{
    return fixed_counter(event) >= MAX_FIXED;
}

const struct perf_event_attr *counters_filter(const struct perf_event *event)
{
    return counters_is_share(event) ? &event->group_leader->attr : &event->attr;
}
