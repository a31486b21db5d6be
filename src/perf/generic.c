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

/* These tables are indexed by the kernel's numbers, and have all of perf's spellings. */
static const struct {
    const char *name;
    const char *others;
    const char *description;
} caches[] = {
    { "L1-dcache", "l1-d|l1d|l1-data", "Level 1 data cache" },
    { "L1-icache", "l1-i|l1i|l1-instruction", "Level 1 instruction cache" },
    { "LLC", "l2", "Last-level cache" },
    { "dTLB", "d-tlb|data-tlb", "Data TLB" },
    { "iTLB", "i-tlb|instruction-tlb", "Instruction TLB" },
    { "branch", "bpu|btb|bpc", "Branch predictor" },
    { "node", "node", "Local memory" },
};
static const char *const operations[] = { "load|loads|read", "store|stores|write",
                                          "prefetch|prefetches|speculative-read|speculative-load" };
static const char *const outcomes[] = { "refs|reference|ops|access", "misses|miss" };
static const char *const cache_results[][2] = {
    { "loads", "load-misses" },
    { "stores", "store-misses" },
    { "prefetches", "prefetch-misses" },
};

static bool same_name(const char *left, const char *right)
{
    return right && g_ascii_strcasecmp(left, right) == 0;
}

/* Moves *rest past the longest of `words` that it begins with, and the hyphen after that. */
static bool take_word(const char **rest, const char *words)
{
    size_t longest = 0;

    for (size_t length; *words; words += length + (words[length] != '\0')) {
        length = strcspn(words, "|");
        if (g_ascii_strncasecmp(*rest, words, length) == 0 &&
            (!(*rest)[length] || ((*rest)[length] == '-' && (*rest)[length + 1])))
            longest = MAX(longest, length);
    }
    *rest += longest + (longest && (*rest)[longest]);
    return longest > 0;
}

/* Its index in `table`, or 0 if it is left out. */
static uint64_t take_choice(const char **rest, const char *const *table, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (take_word(rest, table[i]))
            return i;
    return 0;
}

/* As in perf, an operation that is left out is a load, and an outcome that is left out an access.
 */
static bool find_cache_event(const char *name, struct encoding *encoding)
{
    for (uint64_t cache = 0; cache < G_N_ELEMENTS(caches); cache++) {
        const char *rest = name;

        if (!take_word(&rest, caches[cache].name) && !take_word(&rest, caches[cache].others))
            continue;

        uint64_t operation = take_choice(&rest, operations, G_N_ELEMENTS(operations));
        const uint64_t outcome = take_choice(&rest, outcomes, G_N_ELEMENTS(outcomes));
        operation = operation ?: take_choice(&rest, operations, G_N_ELEMENTS(operations));
        if (*rest)
            return false;
        encoding->type = PERF_TYPE_HW_CACHE;
        encoding->config[0] = cache | operation << 8 | outcome << 16;
        return true;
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
        visit(&(struct catalog_entry){ named_events[i].name,
                                       named_events[i].type == PERF_TYPE_SOFTWARE
                                           ? "software"
                                           : "generic hardware",
                                       named_events[i].description },
              data);
    for (size_t cache = 0; cache < G_N_ELEMENTS(caches); cache++) {
        for (size_t i = 0; i < 2 * G_N_ELEMENTS(cache_results); i++) {
            const char *result = cache_results[i / 2][i % 2];
            g_autofree char *name = g_strdup_printf("%s-%s", caches[cache].name, result);
            g_autofree char *description =
                g_strdup_printf("%s: %s", caches[cache].description, result);

            visit(&(struct catalog_entry){ name, "generic caches", description }, data);
        }
    }
}

char *generic_stand_in(const char *spec)
{
    g_autofree char *name = g_ascii_strdown(spec, (gssize)strcspn(spec, ":"));

    return g_str_equal(name, "cycles") || g_str_equal(name, "cpu-cycles")
               ? g_strconcat("cpu-clock", spec + strlen(name), NULL)
               : NULL;
}
