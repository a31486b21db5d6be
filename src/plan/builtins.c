#include "plan/builtins.h"

/* clang-format off */
#define PER_CPU { .scope = SCOPE_CPU, .unit = UNIT_COUNT }
#define ENERGY { .scope = SCOPE_UNIT, .unit = UNIT_MICROJOULES }
/* clang-format on */

const struct builtin_event builtin_events[] = {
    { 0, PRESET_CORE, "cycles", "cycles", PER_CPU, "Unhalted core clock cycles" },
    { 1, PRESET_CORE, "instructions", "instructions", PER_CPU, "Instructions retired" },
    { 2, PRESET_CORE, "cache_misses", "cache-misses", PER_CPU,
      "Cache misses (last-level on Intel, L2 on AMD, L1 data on Arm and POWER)" },
    { 3, PRESET_CORE, "branch_misses", "branch-misses", PER_CPU, "Mispredicted branches" },
    { 4, PRESET_CORE, "tsc", "msr/tsc/", PER_CPU, "Time-stamp counter ticks" },
    { 5, PRESET_CORE, "aperf", "msr/aperf/", PER_CPU, "Unhalted cycles at the actual frequency" },
    { 6, PRESET_CORE, "mperf", "msr/mperf/", PER_CPU, "Unhalted cycles at the base frequency" },
    { 7, PRESET_SOFTWARE, "context_switches", "context-switches", PER_CPU, "Context switches",
      .on_demand = true },
    { 8, PRESET_SOFTWARE, "cpu_migrations", "cpu-migrations", PER_CPU, "Task migrations" },
    { 9, PRESET_SOFTWARE, "page_faults", "page-faults", PER_CPU, "Page faults" },
    { 10, PRESET_ENERGY, "energy_package_uj", "power/energy-pkg/", ENERGY,
      "Microjoules used by the processor" },
    { 11, PRESET_ENERGY, "energy_dram_uj", "power/energy-ram/", ENERGY,
      "Microjoules used by DRAM" },
    { 0 },
};

const char *preset_name(enum preset preset)
{
    static const char *const names[PRESET_COUNT] = {
        [PRESET_CORE] = "core",           [PRESET_SOFTWARE] = "software",
        [PRESET_BANDWIDTH] = "bandwidth", [PRESET_VMWARE] = "vmware",
        [PRESET_ENERGY] = "energy",
    };

    return names[preset];
}

const struct builtin_event *builtin_event_named(const char *name)
{
    for (const struct builtin_event *event = builtin_events; event->name; event++)
        if (g_str_equal(event->name, name))
            return event;
    return NULL;
}
