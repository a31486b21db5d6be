#include "plan/builtins.h"

/* clang-format off */
#define PER_CPU { .scope = SCOPE_CPU, .unit = UNIT_COUNT }
#define ENERGY { .scope = SCOPE_UNIT, .unit = UNIT_MICROJOULES }
/* clang-format on */

const struct builtin_event builtin_events[] = {
    { 0, "core", "cycles", "cycles", PER_CPU, "Unhalted core clock cycles" },
    { 1, "core", "instructions", "instructions", PER_CPU, "Instructions retired",
      .also_for = "cache analysis" },
    { 2, "core", "cache_misses", "cache-misses", PER_CPU,
      "Cache misses (last-level on Intel, L2 on AMD, L1 data on Arm and POWER)", true },
    { 3, "core", "branch_misses", "branch-misses", PER_CPU, "Mispredicted branches", true },
    { 4, "core", "tsc", "msr/tsc/", PER_CPU, "Time-stamp counter ticks" },
    { 5, "core", "aperf", "msr/aperf/", PER_CPU, "Unhalted cycles at the actual frequency" },
    { 6, "core", "mperf", "msr/mperf/", PER_CPU, "Unhalted cycles at the base frequency" },
    { 7, "software", "context_switches", "context-switches", PER_CPU, "Context switches" },
    { 8, "software", "cpu_migrations", "cpu-migrations", PER_CPU, "Task migrations" },
    { 9, "software", "page_faults", "page-faults", PER_CPU, "Page faults" },
    { 10, "energy", "energy_package_uj", "power/energy-pkg/", ENERGY,
      "Microjoules used by the processor" },
    { 11, "energy", "energy_dram_uj", "power/energy-ram/", ENERGY, "Microjoules used by DRAM" },
    { 0 },
};

const struct builtin_event *builtin_event_named(const char *name)
{
    for (const struct builtin_event *event = builtin_events; event->name; event++)
        if (g_str_equal(event->name, name))
            return event;
    return NULL;
}
