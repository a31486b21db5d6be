#include "perf/topology_discovery.h"

#include "util/each.h"
#include "util/files.h"

#include <errno.h>

#define NODE_DIRECTORY "%s/sys/devices/system/node/node%d"
/* Nodes of one package are nearer than this, which is also what firmware that is silent gets. */
#define REMOTE_DISTANCE 20

/* hwloc takes these choices from the environment only. */
static void configure(const char *root, bool for_running)
{
    /* The x86 back end would run on every CPU in turn, isolated ones too. */
    g_setenv("HWLOC_COMPONENTS", "linux,stop", TRUE);
    g_setenv("HWLOC_PLUGINS_PATH", "", TRUE);
    /* Its bits give a node with no CPUs those that are nearest to it. */
    g_setenv("HWLOC_USE_NUMA_DISTANCES", for_running ? "7" : "0", TRUE);
    g_setenv("HWLOC_KEEP_NVIDIA_GPU_NUMA_NODES", "1", TRUE);
    g_setenv("HWLOC_FSROOT", *root ? root : "/", TRUE);
    g_unsetenv("HWLOC_XMLFILE");
    g_unsetenv("HWLOC_SYNTHETIC");
}

/* A number in a CPU's topology directory, or NOWHERE. */
static int kernel_number(const char *root, unsigned cpu, const char *name)
{
    g_autofree char *text =
        file_text("%s/sys/devices/system/cpu/cpu%u/topology/%s", root, cpu, name);
    uint64_t number = 0;

    return text && number_parse(text, &number) && number <= INT_MAX ? (int)number : NOWHERE;
}

/* Some firmware numbers every package -1, but still says which CPUs share one. */
static void number_nameless_packages(struct topology *topology, hwloc_topology_t hwloc)
{
    for_each_item(const struct cpu, cpu, topology->cpus)
        if (cpu->package != NOWHERE)
            return;
    for_each_item(struct cpu, cpu, topology->cpus) {
        const struct hwloc_obj *package = hwloc_get_ancestor_obj_by_type(
            hwloc, HWLOC_OBJ_PACKAGE, hwloc_get_pu_obj_by_os_index(hwloc, cpu->id));

        cpu->package = package ? (int)package->logical_index : NOWHERE;
    }
}

/* A package's only die is die 0. By kernel and processor, sysfs has 0, -1 or the package's number.
 */
static void number_only_dies(struct topology *topology)
{
    g_autoptr(GHashTable) last_seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) divided = g_hash_table_new(NULL, NULL);

    for_each_item(struct cpu, cpu, topology->cpus) {
        const struct cpu *other = g_hash_table_lookup(last_seen, GINT_TO_POINTER(cpu->package));

        if (other && other->die != cpu->die)
            g_hash_table_add(divided, GINT_TO_POINTER(cpu->package));
        g_hash_table_insert(last_seen, GINT_TO_POINTER(cpu->package), cpu);
    }
    for_each_item(struct cpu, cpu, topology->cpus)
        if (!g_hash_table_contains(divided, GINT_TO_POINTER(cpu->package)))
            cpu->die = 0;
}

static int node_of(hwloc_topology_t hwloc, unsigned cpu)
{
    hwloc_obj_t node = NULL;

    while ((node = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_NUMANODE, node)))
        if (hwloc_bitmap_isset(node->cpuset, cpu))
            return (int)node->os_index;
    return NOWHERE;
}

static void fill_claimed_peaks(struct topology *topology, hwloc_topology_t hwloc)
{
    g_array_set_size(topology->claimed_peaks, topology->nodes->len);
    for (unsigned i = 0; i < topology->nodes->len; i++) {
        const unsigned id = (unsigned)g_array_index(topology->nodes, int, i);
        hwloc_obj_t node = hwloc_get_numanode_obj_by_os_index(hwloc, id);
        struct hwloc_location nearest;
        hwloc_uint64_t mebibytes = 0;

        if (node && hwloc_memattr_get_best_initiator(hwloc, HWLOC_MEMATTR_ID_BANDWIDTH, node, 0,
                                                     &nearest, &mebibytes) == 0)
            g_array_index(topology->claimed_peaks, uint64_t, i) = mebibytes << 20;
    }
}

static bool has_node_without_cpus(hwloc_topology_t hwloc)
{
    hwloc_obj_t node = NULL;

    while ((node = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_NUMANODE, node)))
        if (hwloc_bitmap_iszero(node->cpuset))
            return true;
    return false;
}

/* hwloc sees only online CPUs, but a node keeps its links to the others. */
static bool has_cpu_link(const char *root, int node)
{
    g_autoptr(GPtrArray) names = directory_names(NODE_DIRECTORY, root, node);

    for_each_pointer(const char, name, names)
        if (g_str_has_prefix(name, "cpu") && g_ascii_isdigit(name[strlen("cpu")]))
            return true;
    return false;
}

static bool is_far_from_online_cpus(const struct topology *topology, const char *root, int node)
{
    g_autofree char *distances = file_text(NODE_DIRECTORY "/distance", root, node);
    char *rest = distances ?: "";

    for_each_item(const int, other, topology->nodes)
        if (g_ascii_strtoull(rest, &rest, 10) <= REMOTE_DISTANCE &&
            topology_node_has_cpus(topology, *other))
            return false;
    return !*rest;
}

/* The kernel does not say which package an offline CPU is in. */
static bool may_hide_node(const struct topology *topology, const char *root)
{
    for_each_item(const int, node, topology->nodes)
        if (!topology_node_has_cpus(topology, *node) && has_cpu_link(root, *node) &&
            !is_far_from_online_cpus(topology, root, *node))
            return true;
    return false;
}

static struct topology *copy_out(hwloc_topology_t hwloc, const char *root)
{
    struct topology *topology = topology_new();
    hwloc_const_bitmap_t cpus = hwloc_topology_get_topology_cpuset(hwloc);
    hwloc_const_bitmap_t nodes = hwloc_topology_get_topology_nodeset(hwloc);

    for (int id = hwloc_bitmap_first(cpus); id >= 0; id = hwloc_bitmap_next(cpus, id)) {
        /* Not from hwloc, which drops a package or a die whose CPU map conflicts with another. */
        const struct cpu cpu = {
            .id = (unsigned)id,
            .node = node_of(hwloc, (unsigned)id),
            .package = kernel_number(root, (unsigned)id, "physical_package_id"),
            .die = kernel_number(root, (unsigned)id, "die_id"),
            .core = kernel_number(root, (unsigned)id, "core_id"),
            .online = true,
        };

        g_array_append_val(topology->cpus, cpu);
    }
    number_nameless_packages(topology, hwloc);
    number_only_dies(topology);
    for (int id = hwloc_bitmap_first(nodes); id >= 0; id = hwloc_bitmap_next(nodes, id))
        g_array_append_val(topology->nodes, id);
    fill_claimed_peaks(topology, hwloc);
    return topology;
}

hwloc_topology_t topology_load(const char *root, bool for_running, GError **error)
{
    hwloc_topology_t hwloc = NULL;

    configure(root, for_running);
    if (hwloc_topology_init(&hwloc) < 0)
        g_error("hwloc cannot start: %s", g_strerror(errno));
    if (!for_running) {
        hwloc_topology_set_all_types_filter(hwloc, HWLOC_TYPE_FILTER_KEEP_NONE);
        hwloc_topology_set_type_filter(hwloc, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
        /* A node that is smaller than its package, or has no CPUs, hangs from a group. */
        hwloc_topology_set_type_filter(hwloc, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
        /* pmcd may be confined to a few CPUs; the agent counts on all of them. */
        hwloc_topology_set_flags(hwloc, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    }
    if (hwloc_topology_load(hwloc) == 0)
        return hwloc;
    hwloc_topology_destroy(hwloc);
    return fail_with(NULL, error, ERROR_FAILED,
                     "hwloc cannot find the CPUs in %s/sys/devices/system", root);
}

struct topology *topology_discover(const char *root, GError **error)
{
    hwloc_topology_t hwloc = topology_load(root, false, error);

    if (!hwloc)
        return NULL;

    struct topology *topology = copy_out(hwloc, root);
    const bool incomplete = has_node_without_cpus(hwloc);
    hwloc_topology_destroy(hwloc);
    topology->processor = processor_read(root);
    topology->knows_nodes = !may_hide_node(topology, root);
    /* hwloc reads the HMAT of a node with no CPUs only where it lends that node some. */
    if (incomplete && (hwloc = topology_load(root, true, NULL))) {
        fill_claimed_peaks(topology, hwloc);
        hwloc_topology_destroy(hwloc);
    }
    return topology;
}
