#include "perf/topology.h"

#include "util/each.h"

struct topology *topology_new(void)
{
    struct topology *topology = g_new0(struct topology, 1);

    topology->cpus = g_array_new(FALSE, TRUE, sizeof(struct cpu));
    topology->nodes = g_array_new(FALSE, FALSE, sizeof(int));
    topology->claimed_peaks = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    return topology;
}

void topology_free(struct topology *topology)
{
    if (!topology)
        return;
    g_array_unref(topology->cpus);
    g_array_unref(topology->nodes);
    g_array_unref(topology->claimed_peaks);
    g_free(topology);
}

static int compare_cpus(const void *left, const void *right)
{
    return (int)((const struct cpu *)left)->id - (int)((const struct cpu *)right)->id;
}

const struct cpu *topology_cpu(const struct topology *topology, unsigned id)
{
    const struct cpu key = { .id = id };
    unsigned index = 0;

    if (!g_array_binary_search(topology->cpus, &key, compare_cpus, &index))
        return NULL;
    return &g_array_index(topology->cpus, struct cpu, index);
}

void topology_remember(struct topology *topology, const struct topology *earlier)
{
    g_autoptr(GArray) departed = g_array_new(FALSE, FALSE, sizeof(struct cpu));

    for_each_item(struct cpu, cpu, topology->cpus) {
        const struct cpu *before = topology_cpu(earlier, cpu->id);

        if (before && before->package == cpu->package && cpu->die == 0)
            cpu->die = before->die;
    }
    for_each_item(const struct cpu, cpu, earlier->cpus) {
        if (topology_cpu(topology, cpu->id))
            continue;
        g_array_append_vals(departed, cpu, 1);
        g_array_index(departed, struct cpu, departed->len - 1).online = false;
    }
    g_array_append_vals(topology->cpus, departed->data, departed->len);
    g_array_sort(topology->cpus, compare_cpus);
    topology->knows_nodes |= earlier->knows_nodes;
}

bool topology_has_smt(const struct topology *topology)
{
    for_each_item(const struct cpu, one, topology->cpus)
        for_each_item(const struct cpu, other, topology->cpus)
            if (cpus_share_core(one, other))
                return true;
    return false;
}

bool topology_has_node(const struct topology *topology, int node)
{
    for_each_item(const int, own, topology->nodes)
        if (*own == node)
            return true;
    return false;
}

bool topology_node_is_online(const struct topology *topology, int node)
{
    for_each_item(const struct cpu, cpu, topology->cpus)
        if (cpu->node == node && cpu->online)
            return true;
    return !topology_node_has_cpus(topology, node);
}

bool topology_node_has_cpus(const struct topology *topology, int node)
{
    for_each_item(const struct cpu, cpu, topology->cpus)
        if (cpu->node == node)
            return true;
    return false;
}

bool topology_knows_packages(const struct topology *topology)
{
    for_each_item(const struct cpu, cpu, topology->cpus)
        if (cpu->package == NOWHERE)
            return false;
    return true;
}

static void insert_in_order(GArray *numbers, int number)
{
    unsigned at = 0;

    while (at < numbers->len && g_array_index(numbers, int, at) < number)
        at++;
    if (at == numbers->len || g_array_index(numbers, int, at) != number)
        g_array_insert_val(numbers, at, number);
}

GArray *topology_packages(const struct topology *topology, enum presence presence)
{
    GArray *packages = g_array_new(FALSE, FALSE, sizeof(int));

    if (!topology_knows_packages(topology))
        return packages;
    for_each_item(const struct cpu, cpu, topology->cpus)
        if (cpu->online || presence == EVEN_OFFLINE)
            insert_in_order(packages, cpu->package);
    return packages;
}

GArray *topology_nodes_of_package(const struct topology *topology, int package,
                                  enum presence presence)
{
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(int));

    for_each_item(const struct cpu, cpu, topology->cpus)
        if (cpu->package == package &&
            (presence == ONLY_ONLINE ? cpu->online : topology->knows_nodes))
            insert_in_order(nodes, cpu->node);
    return nodes;
}

int topology_package_of_node(const struct topology *topology, int node)
{
    int package = NOWHERE;

    for_each_item(const struct cpu, cpu, topology->cpus) {
        if (cpu->node != node)
            continue;
        if (cpu->package == NOWHERE || (package != NOWHERE && package != cpu->package))
            return NOWHERE;
        package = cpu->package;
    }
    return package;
}

/* The set of nodes, within `package`, or of packages that the CPUs of `cpumask` are in. */
static GHashTable *reach_of(const struct topology *topology, const GArray *cpumask, int package)
{
    GHashTable *reached = g_hash_table_new(NULL, NULL);

    for_each_item(const unsigned, id, cpumask) {
        const struct cpu *cpu = topology_cpu(topology, *id);

        if (cpu && (package == NOWHERE || cpu->package == package))
            g_hash_table_add(reached,
                             GINT_TO_POINTER(package == NOWHERE ? cpu->package : cpu->node));
    }
    return reached;
}

int topology_node_of_unit(const struct topology *topology, const GArray *cpumask,
                          const struct cpu *cpu)
{
    g_autoptr(GHashTable) reached = reach_of(topology, cpumask, cpu->package);
    g_autoptr(GArray) nodes = topology_nodes_of_package(topology, cpu->package, EVEN_OFFLINE);

    for_each_item(const int, node, nodes)
        if (!g_hash_table_contains(reached, GINT_TO_POINTER(*node)))
            return NOWHERE;
    return nodes->len && topology_knows_packages(topology) ? cpu->node : NOWHERE;
}

bool topology_covers_packages(const struct topology *topology, const GArray *cpumask)
{
    g_autoptr(GHashTable) packages = reach_of(topology, cpumask, NOWHERE);

    for_each_item(const struct cpu, cpu, topology->cpus)
        if (cpu->online && !g_hash_table_contains(packages, GINT_TO_POINTER(cpu->package)))
            return false;
    return topology_knows_packages(topology);
}
