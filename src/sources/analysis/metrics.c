/* hwperf.topdown.* and the other analysis presets. Each is a source, with its own state and gaps.
 */
#include "plan/recipes.h"
#include "sources/analysis/check.h"
#include "sources/numbers.h"

#include <string.h>

/* A metric's item, and its fetch's argument, is its level's first item plus its figure's number. */
#define ITEMS_PER_LEVEL 32
#define PER_CPU (LEVEL_MACHINE + 1)

static int fetch(void *self, unsigned item, unsigned instance, struct value *value)
{
    const struct figures *figures = self;
    const struct figure *figure = &figures->all[item % ITEMS_PER_LEVEL];
    const unsigned level = item / ITEMS_PER_LEVEL;
    struct amount amount;
    const bool is_known = level == PER_CPU ? figure_on_cpu(figures, figure, instance, &amount)
                                           : figure_sum(figures, figure, level, instance, &amount);

    *value = (struct value){ .atom.ull = amount.count, .restarted_at = amount.restarted_at };
    return is_known;
}

#define EVERY_FIGURE                                                                               \
    "\nIf there is no value, hwperf.source.reason says why. After a gap it starts again from\n"    \
    "zero."

/* clang-format off */
#define AT(level, domain, prefix, where, number, name, units, summary, help) \
    { (level) * ITEMS_PER_LEVEL + (number), prefix name, KIND_COUNTER(UNITS_##units), domain, \
      fetch, (level) * ITEMS_PER_LEVEL + (number), summary where, help EVERY_FIGURE },
#define SUMS(group, ...) \
    AT(LEVEL_MACHINE, DOMAIN_NONE, group ".all.", "", __VA_ARGS__) \
    AT(LEVEL_PACKAGE, DOMAIN_PACKAGE, group ".perpackage.", ", in each package", __VA_ARGS__) \
    AT(LEVEL_NODE, DOMAIN_NODE, group ".pernode.", ", in each NUMA node", __VA_ARGS__)
#define EVERYWHERE(group, ...) \
    SUMS(group, __VA_ARGS__) AT(PER_CPU, DOMAIN_CPU, group ".percpu.", ", on each CPU", __VA_ARGS__)

static const struct metric topdown_metrics[] = {
    EVERYWHERE("topdown", 0, "slots", COUNT, "Pipeline slots",
        "A slot is one chance to start an operation; a core has four to ten in each cycle. It is\n"
        "the sum of retiring, bad_speculation, frontend and backend.")
    EVERYWHERE("topdown", 1, "retiring", COUNT, "Slots that did useful work",
        "Their operations were completed.")
    EVERYWHERE("topdown", 2, "bad_speculation", COUNT, "Slots lost to wrong guesses",
        "Their operations were thrown away, or the core was recovering from that. The usual\n"
        "cause is mispredicted branches.")
    EVERYWHERE("topdown", 3, "frontend", COUNT, "Slots lost waiting for instructions",
        "The core could have started an operation, but none had been fetched and decoded.")
    EVERYWHERE("topdown", 4, "backend", COUNT, "Slots lost waiting for data or execution units",
        "An operation was ready, but the core had no room for it.")
    EVERYWHERE("topdown", 5, "memory", COUNT, "Backend slots lost waiting for caches and memory",
        "With core, it makes up backend. Only newer processors can tell.")
    EVERYWHERE("topdown", 6, "core", COUNT, "Backend slots lost waiting for execution units",
        "With memory, it makes up backend. Only newer processors can tell.")
    { 0 },
};

static const struct metric flops_metrics[] = {
    EVERYWHERE("flops", 0, "total", COUNT, "Floating-point operations",
        "Of every precision. Each element of a vector is one, and a fused multiply-add two.\n"
        "Matrix units are left out. Arm also counts operations that were thrown away.")
    EVERYWHERE("flops", 1, "double", COUNT, "Double-precision operations",
        "Each element of a vector is one, and a fused multiply-add two.")
    EVERYWHERE("flops", 2, "single", COUNT, "Single-precision operations",
        "Each element of a vector is one, and a fused multiply-add two.")
    { 0 },
};

static const struct metric cache_metrics[] = {
    EVERYWHERE("cache", 0, "l2_misses", COUNT, "Lines that missed the L2 cache",
        "Prefetches are included.")
    EVERYWHERE("cache", 1, "llc_misses", COUNT, "Misses of the last-level cache",
        "AMD counts them at the cache, so it has no value for a CPU. Arm counts only reads.")
    EVERYWHERE("cache", 2, "dtlb_walks", COUNT, "Page-table walks for data",
        "Loads and stores whose page was in no TLB. Huge pages make them fewer.")
    EVERYWHERE("cache", 3, "itlb_walks", COUNT, "Page-table walks for code",
        "Instruction fetches whose page was in no TLB.")
    { 0 },
};

static const struct metric numa_metrics[] = {
    EVERYWHERE("numa", 0, "local_loads", COUNT, "Loads from local DRAM",
        "Counted where the load ran. Prefetched data is left out, so compare it with\n"
        "remote_loads, and do not turn it into bytes.")
    EVERYWHERE("numa", 1, "remote_loads", COUNT, "Loads from remote DRAM",
        "Counted where the load ran. Remote is another package on Intel, and another node on\n"
        "AMD. Prefetched data is left out.")
    { 0 },
};

static const struct metric latency_metrics[] = {
    SUMS("latency", 0, "wait", NANOSECONDS, "Time that reads waited for memory",
        "From missing the last-level cache until the data came, added up over the reads in\n"
        "reads. Dividing by that gives the mean latency.")
    SUMS("latency", 1, "reads", COUNT, "Reads from memory that were timed",
        "Counted at the cache that they missed. AMD times only a sample of its reads.")
    { 0 },
};

static const struct metric links_metrics[] = {
    SUMS("link", 0, "sent", BYTES, "Bytes sent over the links between packages",
        "Over QPI, UPI or xGMI, without the protocol's own traffic.")
    { 0 },
};

static const struct metric io_metrics[] = {
    SUMS("io", 0, "read", BYTES, "Bytes that devices read from memory",
        "By DMA, as when a network card sends or a disk is written to.")
    SUMS("io", 1, "write", BYTES, "Bytes that devices wrote to memory",
        "By DMA, as when a network card receives or a disk is read.")
    { 0 },
};

static const struct metric idle_metrics[] = {
    SUMS("idle", 0, "core_time", NANOSECONDS, "Time that cores were watched",
        "Added up over the cores. Divide the time in a core state by it.")
    SUMS("idle", 1, "core_c1", NANOSECONDS, "Time that cores spent in C1",
        "All threads of the core were halted.")
    SUMS("idle", 2, "core_c3", NANOSECONDS, "Time that cores spent in C3",
        "The core's clock was stopped.")
    SUMS("idle", 3, "core_c6", NANOSECONDS, "Time that cores spent in C6",
        "The core was switched off. Waking takes about 100 microseconds.")
    SUMS("idle", 4, "core_c7", NANOSECONDS, "Time that cores spent in C7",
        "Like C6, but deeper.")
    SUMS("idle", 5, "package_time", NANOSECONDS, "Time that packages were watched",
        "Added up over the packages. Divide the time in a package state, or throttled, by it.")
    SUMS("idle", 6, "package_c2", NANOSECONDS, "Time that packages spent in C2",
        "All cores slept, but the package was kept awake.")
    SUMS("idle", 7, "package_c6", NANOSECONDS, "Time that packages spent in C6",
        "All cores slept, and the shared cache and links did too.")
    SUMS("idle", 8, "power_throttled", NANOSECONDS, "Time that a power limit held the frequency down",
        "Counted for each package.")
    SUMS("idle", 9, "thermal_throttled", NANOSECONDS, "Time that temperature held the frequency down",
        "Counted for each package.")
    { 0 },
};
/* clang-format on */

static void open_preset(struct figures *figures, unsigned source, const char *preset,
                        const struct metric *metrics)
{
    const char *names[PRESET_FIGURES + 1] = { 0 };

    for (const struct metric *metric = metrics; metric->name; metric++)
        names[metric->item % ITEMS_PER_LEVEL] = strrchr(metric->name, '.') + 1;
    figures_open(figures, source, preset, names);
}

static void replan(void *self)
{
    figures_replan(self);
}

static enum source_state state(void *self, GString *reason)
{
    return figures_state(self, reason);
}

static void check(void *self, struct checkup *checkup)
{
    analysis_check(self, checkup);
}

static void close_preset(void *self)
{
    figures_close(self);
}

#define PRESET(preset, number, ...)                                                                \
    static void plan_##preset(struct plan *plan, G_GNUC_UNUSED const void *settings,               \
                              struct resolver *resolver)                                           \
    {                                                                                              \
        if (figures_are_wanted(plan, #preset))                                                     \
            plan_add_recipes(plan, number, #preset, resolver);                                     \
    }                                                                                              \
    static void open_##preset(void *self)                                                          \
    {                                                                                              \
        open_preset(self, number, #preset, preset##_metrics);                                      \
    }                                                                                              \
    const struct source preset##_source = {                                                        \
        .name = #preset,                                                                           \
        .part = { .plan = plan_##preset, .optional_presets = __VA_ARGS__ },                        \
        .metrics = preset##_metrics,                                                               \
        .size = sizeof(struct figures),                                                            \
        .open = open_##preset,                                                                     \
        .replan = replan,                                                                          \
        .state = state,                                                                            \
        .check = check,                                                                            \
        .close = close_preset,                                                                     \
    }

PRESET(topdown, SOURCE_TOPDOWN, "analysis topdown", .lent_preset = "topdown");
PRESET(flops, SOURCE_FLOPS, "flops");
PRESET(cache, SOURCE_CACHE, "cache");
PRESET(numa, SOURCE_NUMA, "numa");
PRESET(latency, SOURCE_LATENCY, "latency");
PRESET(links, SOURCE_LINKS, "links");
PRESET(io, SOURCE_IO, "io");
PRESET(idle, SOURCE_IDLE, "idle");
