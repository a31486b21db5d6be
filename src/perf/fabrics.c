#include "perf/fabrics.h"

#include "util/cpulist.h"
#include "util/each.h"
#include "util/files.h"

#define MOST_IO_DIES 2

#define TOO_FEW                                                                                    \
    "the kernel counts only one of a package's data fabrics; it needs Linux's commit "             \
    "67d27727854d, which is in 7.2, and a CPU online on each fabric"
#define TOO_MANY                                                                                   \
    "the kernel repeats these counters for each core die; it needs Linux's commit 57e11990f45f, "  \
    "which is in 6.11"
#define TOO_LATE                                                                                   \
    "the kernel has no counters for a package that came online after amd_uncore was loaded; "      \
    "boot with every package online"

/* The PMUs of one kind, which the kernel gives the same contexts. */
struct family {
    const struct topology *topology;
    const GPtrArray *pmus;
    enum fabric_design design;
};

/* Of struct cpu. The caller frees the array. */
static GPtrArray *contexts_in(const struct family *family, int package)
{
    GPtrArray *contexts = g_ptr_array_new();

    for_each_pointer(const struct pmu, pmu, family->pmus) {
        for_each_item(const unsigned, id, pmu->cpus) {
            const struct cpu *cpu = topology_cpu(family->topology, *id);

            if (cpu && cpu->online && cpu->package == package &&
                !g_ptr_array_find(contexts, cpu, NULL))
                g_ptr_array_add(contexts, (void *)cpu);
        }
    }
    return contexts;
}

/* Whether a right kernel would have more than one context in the package. */
static bool needs_several(const struct family *family, int package)
{
    const struct topology *topology = family->topology;
    g_autoptr(GArray) nodes = topology_nodes_of_package(topology, package, EVEN_OFFLINE);
    g_autoptr(GArray) online = topology_nodes_of_package(topology, package, ONLY_ONLINE);

    if (online->len > 1)
        return family->design == FABRIC_IN_EACH_DIE || topology->processor.has_several_fabrics;
    /* A node that is only part of its package lies on one fabric. */
    return topology->processor.has_several_fabrics && nodes->len == 1;
}

/* A package with no DIMMs rightly has no controllers. */
static bool has_memory(const struct pmus *pmus, const struct topology *topology, int package)
{
    g_autofree char *text = file_text("%s/sys/devices/system/node/has_memory", pmus->root);
    g_autoptr(GArray) with_memory = cpulist_parse(text ?: "", NULL);

    for_each_item(const struct cpu, cpu, topology->cpus)
        if (with_memory && cpu->package == package && cpulist_has(with_memory, (unsigned)cpu->node))
            return true;
    return false;
}

/* By die first: the kernel moves a context among its die's CPUs, and the choice should stay. */
static const struct cpu *first_of(const GPtrArray *contexts)
{
    const struct cpu *first = contexts->pdata[0];

    for_each_pointer(const struct cpu, cpu, contexts)
        if (cpu->die < first->die || (cpu->die == first->die && cpu->id < first->id))
            first = cpu;
    return first;
}

/* The contexts all program the same registers, so any one of them counts the whole package. */
static void keep_only(const struct family *family, const struct cpu *kept)
{
    for_each_pointer(struct pmu, pmu, family->pmus) {
        pmu->caveat = TOO_MANY ", or else another program that uses them spoils the counts";
        for (unsigned i = pmu->cpus->len; i--;) {
            const struct cpu *cpu =
                topology_cpu(family->topology, g_array_index(pmu->cpus, unsigned, i));

            if (!cpu || cpu == kept || cpu->package != kept->package)
                continue;
            if (g_array_remove_index(pmu->cpus, i)->len == 0)
                pmu->fault = TOO_MANY;
        }
    }
}

/* Returns why the family cannot be used, or NULL. */
static const char *correct(const struct pmus *pmus, const struct family *family)
{
    g_autoptr(GArray) packages = topology_packages(family->topology, ONLY_ONLINE);
    bool lacks_some = false;
    bool has_several = false;

    if (!topology_knows_packages(family->topology))
        return "the kernel does not say which package some CPUs are in, so some data fabrics may "
               "be missed or repeated";
    for_each_item(const int, package, packages) {
        g_autoptr(GPtrArray) contexts = contexts_in(family, *package);

        if (contexts->len == 0 && has_memory(pmus, family->topology, *package))
            return TOO_LATE;
        if (contexts->len > MOST_IO_DIES && family->design == FABRICS_UNKNOWN)
            return TOO_MANY;
        if (contexts->len > 1 && family->design == FABRIC_IN_ONE_IO_DIE)
            keep_only(family, first_of(contexts));
        lacks_some |= contexts->len == 1 && needs_several(family, *package);
        has_several |= contexts->len > 1;
    }
    /* Several in any package show that the kernel is right, and that the rest are offline. */
    return lacks_some && !has_several ? TOO_FEW : NULL;
}

void fabrics_correct(struct pmus *pmus, const struct topology *topology)
{
    g_autoptr(GHashTable) done = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for_each_pointer(const struct pmu, first, pmus->all) {
        if (!first->quirks.counts_each_fabric || !g_hash_table_add(done, pmu_family(first->name)))
            continue;

        g_autofree char *name = pmu_family(first->name);
        g_autoptr(GPtrArray) boxes = pmus_named(pmus, name);
        for (unsigned box = boxes->len; box--;)
            if (((const struct pmu *)boxes->pdata[box])->kind != PMU_UNCORE)
                g_ptr_array_remove_index(boxes, box);

        const struct family family = { topology, boxes, topology->processor.quirks.fabrics };
        const char *fault = boxes->len ? correct(pmus, &family) : NULL;
        for_each_pointer(struct pmu, pmu, boxes)
            pmu->fault = fault ?: pmu->fault;
    }
}
