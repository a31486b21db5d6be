#include "perf/grouping.h"

#include "perf/sysfs.h"

#include <linux/perf_event.h>

#define SLOTS_CODE 0x0400

static enum grouping grouping_of_code(const struct pmus *pmus, const struct pmu *pmu, uint64_t code)
{
    /* x86 and POWER use the first names, Arm the second. */
    static const struct {
        const char *name;
        enum grouping grouping;
    } paired[] = {
        { "cpu-cycles", GROUPING_CYCLES },
        { "cpu_cycles", GROUPING_CYCLES },
        { "instructions", GROUPING_INSTRUCTIONS },
        { "inst_retired", GROUPING_INSTRUCTIONS },
    };
    uint64_t named = 0;

    /* The top-down events are event 0 with unit masks 0x80 to 0x87. */
    if ((code == SLOTS_CODE || (code & ~UINT64_C(0x0700)) == 0x8000) &&
        sysfs_event_code(pmus, pmu, "slots", &named) && named == SLOTS_CODE)
        return code == SLOTS_CODE ? GROUPING_SLOTS : GROUPING_TOPDOWN;

    for (size_t i = 0; i < G_N_ELEMENTS(paired); i++)
        if (sysfs_event_code(pmus, pmu, paired[i].name, &named) && named == code)
            return paired[i].grouping;
    return GROUPING_ANY;
}

enum grouping grouping_of(const struct pmus *pmus, const struct encoding *encoding)
{
    const struct pmu *pmu = pmus->all->pdata[encoding->pmu];
    const uint64_t generic = encoding->config[0] & PERF_HW_EVENT_MASK;

    if (pmu->kind != PMU_CORE || encoding->type == PERF_TYPE_HW_CACHE)
        return GROUPING_ANY;
    if (encoding->type != PERF_TYPE_HARDWARE)
        return grouping_of_code(pmus, pmu, encoding->config[0]);
    if (generic == PERF_COUNT_HW_CPU_CYCLES)
        return GROUPING_CYCLES;
    return generic == PERF_COUNT_HW_INSTRUCTIONS ? GROUPING_INSTRUCTIONS : GROUPING_ANY;
}

struct encoding grouping_leader_of(const struct encoding *member)
{
    return (struct encoding){
        .config = { SLOTS_CODE },
        .scale = 1,
        .pmu = member->pmu,
        .type = member->type,
        .exclude = member->exclude,
        .grouping = GROUPING_SLOTS,
    };
}
