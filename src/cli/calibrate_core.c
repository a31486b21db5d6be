/* Counts a loop of known length on one CPU of each core type. */
#include "cli/calibrate.h"

#include "perf/instructions.h"
#include "util/each.h"

#define LONG_LOOP 100000000

static void judge(struct evidence *evidence, const char *place, struct loop_count count)
{
    const double executed = (double)count.executed;

    evidence_begin_load(evidence, "a loop of known length, on %s", place);
    evidence_add(evidence, &(struct finding){ "instructions", place, "", executed,
                                              executed * (1 - INSTRUCTION_TOLERANCE),
                                              executed * (1 + INSTRUCTION_TOLERANCE),
                                              (double)count.counted });
}

static void count_on(const struct calibration *calibration, const struct counter *counter)
{
    hwloc_topology_t hwloc = calibration->hwloc;
    const unsigned cpu = (unsigned)counter->place->cpu;
    g_autofree char *subject = g_strconcat("instructions on ", counter->place->name, NULL);
    g_autoptr(GError) error = NULL;
    struct loop_count count;

    /* If this fails, so does the count. */
    hwloc_set_cpubind(hwloc, hwloc_get_pu_obj_by_os_index(hwloc, cpu)->cpuset,
                      HWLOC_CPUBIND_THREAD);
    if (instructions_count(&counter->encoding, cpu, LONG_LOOP, &count, &error))
        judge(calibration->evidence, counter->place->name, count);
    else
        evidence_skip(calibration->evidence, subject, (enum error_kind)error->code, error->message);
}

void calibrate_core(const struct calibration *calibration, const struct dry_run *run)
{
    const struct plan *plan = run->set.context.plan;
    const struct series *series = counters_series(run->set.context.counters, "instructions");
    hwloc_const_cpuset_t allowed = hwloc_topology_get_allowed_cpuset(calibration->hwloc);
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) reason = g_string_new(NULL);
    const enum event_state state = series_state(series, reason);

    evidence_begin_preset(calibration->evidence, "core", source_state_of(state), reason->str);
    if (series->event)
        evidence_add_event(calibration->evidence, plan, series->event);
    if (plan->verdict.state == VERDICT_MISCOUNTS) {
        judge(calibration->evidence, "the virtual PMU", plan->verdict.evidence);
        return;
    }
    for_each_pointer(const struct counter, counter, series->counters)
        if (counter && counter->group &&
            hwloc_bitmap_isset(allowed, (unsigned)counter->place->cpu) &&
            g_hash_table_add(tried, GUINT_TO_POINTER(counter->encoding.pmu)))
            count_on(calibration, counter);
}
