#include "counters/places.h"

#include "util/cpulist.h"
#include "util/each.h"

void places_init(struct places *places)
{
    places->all = g_ptr_array_new_with_free_func(g_free);
    places->cpus = g_ptr_array_new();
    places->units = g_hash_table_new(g_str_hash, g_str_equal);
    places->by_node = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    places->by_package = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

void places_clear(struct places *places)
{
    g_hash_table_unref(places->by_package);
    g_hash_table_unref(places->by_node);
    g_hash_table_unref(places->units);
    g_ptr_array_unref(places->cpus);
    g_ptr_array_unref(places->all);
}

static struct place *add(struct places *places, struct place place)
{
    place.index = places->all->len;
    g_ptr_array_add(places->all, g_memdup2(&place, sizeof(place)));
    return places->all->pdata[place.index];
}

static struct place *get_cpu(struct places *places, const struct cpu *cpu)
{
    g_autofree char *name = g_strdup_printf("cpu%u", cpu->id);

    if (cpu->id >= places->cpus->len)
        g_ptr_array_set_size(places->cpus, (int)cpu->id + 1);
    if (!places->cpus->pdata[cpu->id])
        places->cpus->pdata[cpu->id] = add(places, (struct place){ .scope = SCOPE_CPU,
                                                                   .name = g_intern_string(name),
                                                                   .cpu = (int)cpu->id,
                                                                   .node = cpu->node,
                                                                   .package = NOWHERE });

    struct place *place = places->cpus->pdata[cpu->id];
    if (place->package == NOWHERE)
        place->package = cpu->package;
    place->is_stray = place->package == NOWHERE;
    return place;
}

static bool shares_its_die(const struct topology *topology, const struct pmu *pmu,
                           const struct cpu *cpu)
{
    for_each_item(const unsigned, id, pmu->cpus) {
        const struct cpu *other = topology_cpu(topology, *id);

        if (other && other != cpu && other->package == cpu->package && other->die == cpu->die)
            return true;
    }
    return false;
}

static bool cpumask_tells_package(const struct plan *plan, const struct pmu *pmu)
{
    const enum cpumask_meaning meaning = pmu->quirks.cpumask;
    g_autoptr(GArray) cpus = cpulist_new();

    if (meaning == CPUMASK_LOCAL || meaning == CPUMASK_NOTHING)
        return meaning == CPUMASK_LOCAL;
    for_each_pointer(const struct pmu, other, plan->pmus->all)
        if (other == pmu ||
            (other->cpus && meaning == CPUMASK_JOINT && other->quirks.cpumask == meaning))
            g_array_append_vals(cpus, other->cpus->data, other->cpus->len);
    return topology_covers_packages(plan->topology, cpus);
}

/* A unit is named for its die, not its CPU: the kernel moves it when that CPU goes offline. */
static struct place *get_unit(struct places *places, const struct plan *plan, const struct pmu *pmu,
                              const struct cpu *cpu)
{
    const struct topology *topology = plan->topology;
    const bool has_die = cpu->package != NOWHERE && cpu->die != NOWHERE;
    const bool finer = !has_die || shares_its_die(topology, pmu, cpu);
    const bool located = cpumask_tells_package(plan, pmu);
    g_autoptr(GString) name = g_string_new(pmu->name);

    if (cpu->package != NOWHERE)
        g_string_append_printf(name, "::package%d", cpu->package);
    if (has_die)
        g_string_append_printf(name, "::die%d", cpu->die);
    if (finer)
        g_string_append_printf(name, "::cpu%u", cpu->id);

    struct place *place = g_hash_table_lookup(places->units, name->str);
    if (!place) {
        place = add(places, (struct place){
                                .scope = SCOPE_UNIT,
                                .name = g_intern_string(name->str),
                                .pmu = g_intern_string(pmu->name),
                                .cpu = finer ? (int)cpu->id : NOWHERE,
                            });
        g_hash_table_insert(places->units, (char *)place->name, place);
    }
    place->opened_on = cpu->id;
    place->is_stray = cpu->package == NOWHERE;
    place->package = located ? cpu->package : NOWHERE;
    place->node = located ? topology_node_of_unit(topology, pmu->cpus, cpu) : NOWHERE;
    return place;
}

struct place *places_get(struct places *places, const struct plan *plan, const struct pmu *pmu,
                         const struct cpu *cpu)
{
    return pmu->kind == PMU_UNCORE ? get_unit(places, plan, pmu, cpu) : get_cpu(places, cpu);
}

static void file_under(GHashTable *index, int key, struct place *place)
{
    if (key == NOWHERE)
        return;
    if (!g_hash_table_contains(index, GINT_TO_POINTER(key)))
        g_hash_table_insert(index, GINT_TO_POINTER(key), g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(index, GINT_TO_POINTER(key)), place);
}

void places_regroup(struct places *places)
{
    g_hash_table_remove_all(places->by_node);
    g_hash_table_remove_all(places->by_package);
    for_each_pointer(struct place, place, places->all) {
        file_under(places->by_node, place->node, place);
        file_under(places->by_package, place->package, place);
    }
    for_each_pointer(const struct place, place, places->all)
        if (place->is_stray)
            g_hash_table_remove_all(places->by_package);
}

const GPtrArray *places_within(const struct places *places, enum level level, unsigned number)
{
    if (level == LEVEL_MACHINE)
        return places->all;
    return g_hash_table_lookup(level == LEVEL_NODE ? places->by_node : places->by_package,
                               GUINT_TO_POINTER(number));
}
