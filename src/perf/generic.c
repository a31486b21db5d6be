#include "perf/generic.h"

#include "util/each.h"

#include <linux/perf_event.h>
#include <string.h>

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct {
    const char *name;
    const char *alias;
    uint32_t type;
    uint64_t config;
    const char *description;
} named_events[] = {
    { "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Core clock cycles while not halted" },
    { "instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions retired" },
    { "cache-references", NULL, HARDWARE(CACHE_REFERENCES),
      "Cache accesses, at the level of cache-misses" },
    { "cache-misses", NULL, HARDWARE(CACHE_MISSES),
      "Cache misses; the level depends on the processor" },
    { "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches retired" },
    { "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Mispredicted branches" },
    { "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Bus clock cycles" },
    { "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
      "Cycles in which no instruction was issued" },
    { "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
      "Cycles in which no instruction was retired" },
    { "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at a fixed rate while not halted" },
    { "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Time on the CPU's clock" },
    { "task-clock", NULL, SOFTWARE(TASK_CLOCK), "Time on the running task's clock" },
    { "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults" },
    { "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults that needed no I/O" },
    { "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that needed I/O" },
    { "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Context switches" },
    { "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS),
      "Tasks that came from another CPU" },
    { "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses fixed up" },
    { "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "Instructions that were emulated" },
    { "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "Context switches to another cgroup" },
};

/* Indexed by the kernel's cache and operation numbers. */
static const struct {
    const char *name;
    const char *description;
} caches[] = {
    { "L1-dcache", "Level 1 data cache" },
    { "L1-icache", "Level 1 instruction cache" },
    { "LLC", "Last-level cache" },
    { "dTLB", "Data TLB" },
    { "iTLB", "Instruction TLB" },
    { "branch", "Branch predictor" },
    { "node", "Local memory" },
};
static const char *const cache_results[][2] = {
    { "loads", "load-misses" },
    { "stores", "store-misses" },
    { "prefetches", "prefetch-misses" },
};

static bool same_name(const char *left, const char *right)
{
    return right && g_ascii_strcasecmp(left, right) == 0;
}

static bool find_cache_event(const char *name, struct encoding *encoding)
{
    for (uint64_t cache = 0; cache < G_N_ELEMENTS(caches); cache++) {
        const size_t length = strlen(caches[cache].name);

        if (g_ascii_strncasecmp(name, caches[cache].name, length) != 0 || name[length] != '-')
            continue;
        for (uint64_t operation = 0; operation < G_N_ELEMENTS(cache_results); operation++) {
            for (uint64_t missed = 0; missed < 2; missed++) {
                if (same_name(name + length + 1, cache_results[operation][missed])) {
                    encoding->type = PERF_TYPE_HW_CACHE;
                    encoding->config[0] = cache | operation << 8 | missed << 16;
                    return true;
                }
            }
        }
    }
    return false;
}

bool generic_find(const char *name, struct encoding *encoding)
{
    *encoding = (struct encoding){ .type = PERF_TYPE_RAW, .scale = 1 };
    for (size_t i = 0; i < G_N_ELEMENTS(named_events); i++) {
        if (same_name(name, named_events[i].name) || same_name(name, named_events[i].alias)) {
            encoding->type = named_events[i].type;
            encoding->config[0] = named_events[i].config;
            return true;
        }
    }
    return find_cache_event(name, encoding) ||
           (*name == 'r' &&
            g_ascii_string_to_unsigned(name + (g_str_has_prefix(name, "r0x") ? 3 : 1), 16, 0,
                                       UINT64_MAX, &encoding->config[0], NULL));
}

bool generic_lacks_core_pmu(struct event *event, GError **error)
{
    event->has_shape = true;
    return fail(error, ERROR_UNSUPPORTED,
                "this machine has no core PMU; in a virtual machine, enable the hypervisor's "
                "virtual performance counters");
}

static bool add_software(const struct pmus *pmus, struct encoding encoding, struct event *event,
                         GError **error)
{
    const struct pmu *pmu = pmus_of_type(pmus, encoding.type);

    if (encoding.type == PERF_TYPE_SOFTWARE && (encoding.config[0] == PERF_COUNT_SW_CPU_CLOCK ||
                                                encoding.config[0] == PERF_COUNT_SW_TASK_CLOCK))
        event->shape.unit = UNIT_NANOSECONDS;
    if (!pmu)
        return fail(error, ERROR_UNSUPPORTED, "%s has no %s PMU", pmus->directory,
                    encoding.type == PERF_TYPE_SOFTWARE ? "software" : "tracepoint");
    event_add(event, pmus, pmu, encoding);
    return true;
}

bool generic_add(const struct pmus *pmus, struct encoding encoding, struct event *event,
                 GError **error)
{
    if (encoding.type == PERF_TYPE_SOFTWARE || encoding.type == PERF_TYPE_TRACEPOINT)
        return add_software(pmus, encoding, event, error);

    for_each_pointer(const struct pmu, pmu, pmus->all) {
        struct encoding own = encoding;

        if (pmu->kind != PMU_CORE)
            continue;
        if (encoding.type == PERF_TYPE_RAW)
            own.type = pmu->type;
        else if (pmu->quirks.needs_type)
            own.config[0] |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
        event_add(event, pmus, pmu, own);
    }
    return event->encodings->len || generic_lacks_core_pmu(event, error);
}

void generic_list(catalog_visit *visit, void *data)
{
    for (size_t i = 0; i < G_N_ELEMENTS(named_events); i++)
        visit(named_events[i].name, named_events[i].description, data);
    for (size_t cache = 0; cache < G_N_ELEMENTS(caches); cache++) {
        for (size_t i = 0; i < 2 * G_N_ELEMENTS(cache_results); i++) {
            const char *result = cache_results[i / 2][i % 2];
            g_autofree char *name = g_strdup_printf("%s-%s", caches[cache].name, result);
            g_autofree char *description =
                g_strdup_printf("%s: %s", caches[cache].description, result);

            visit(name, description, data);
        }
    }
}
