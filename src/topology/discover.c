#include "topology/discover.h"

#include <errno.h>

/* hwloc takes these choices from the environment only. */
static void configure(const char *root)
{
    /* The x86 back end would run on every CPU in turn, isolated ones too. */
    g_setenv("HWLOC_COMPONENTS", "linux,stop", TRUE);
    g_setenv("HWLOC_PLUGINS_PATH", "", TRUE);
    /* Otherwise a node with no CPUs is given those that are nearest to it. */
    g_setenv("HWLOC_USE_NUMA_DISTANCES", "0", TRUE);
    g_setenv("HWLOC_KEEP_NVIDIA_GPU_NUMA_NODES", "1", TRUE);
    g_setenv("HWLOC_FSROOT", *root ? root : "/", TRUE);
    g_unsetenv("HWLOC_XMLFILE");
    g_unsetenv("HWLOC_SYNTHETIC");
}

static int number_of_ancestor(hwloc_topology_t hwloc, hwloc_obj_type_t type, hwloc_obj_t object)
{
    const struct hwloc_obj *ancestor = hwloc_get_ancestor_obj_by_type(hwloc, type, object);

    if (!ancestor)
        return 0;
    /* Some firmware numbers every package -1. */
    return (int)(ancestor->os_index <= INT_MAX ? ancestor->os_index : ancestor->logical_index);
}

static int node_of(hwloc_topology_t hwloc, unsigned cpu)
{
    hwloc_obj_t node = NULL;

    while ((node = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_NUMANODE, node)))
        if (hwloc_bitmap_isset(node->cpuset, cpu))
            return (int)node->os_index;
    return NOWHERE;
}

/* hwloc hangs these on the package, or on the machine where it sees none. */
static const char *processor_fact(hwloc_topology_t hwloc, const char *name)
{
    hwloc_obj_t object = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_PU, 0);

    for (; object; object = object->parent)
        if (hwloc_obj_get_info_by_name(object, name))
            return hwloc_obj_get_info_by_name(object, name);
    return "";
}

static uint64_t claimed_peak(hwloc_topology_t hwloc, unsigned node)
{
    struct hwloc_location nearest;
    hwloc_uint64_t mebibytes = 0;

    hwloc_memattr_get_best_initiator(hwloc, HWLOC_MEMATTR_ID_BANDWIDTH,
                                     hwloc_get_numanode_obj_by_os_index(hwloc, node), 0, &nearest,
                                     &mebibytes);
    return mebibytes << 20;
}

static struct topology *copy_out(hwloc_topology_t hwloc)
{
    struct topology *topology = topology_new();
    struct processor *processor = &topology->processor;
    hwloc_const_bitmap_t cpus = hwloc_topology_get_topology_cpuset(hwloc);
    hwloc_const_bitmap_t nodes = hwloc_topology_get_topology_nodeset(hwloc);

    for (int id = hwloc_bitmap_first(cpus); id >= 0; id = hwloc_bitmap_next(cpus, id)) {
        hwloc_obj_t object = hwloc_get_pu_obj_by_os_index(hwloc, (unsigned)id);
        const struct cpu cpu = {
            .id = (unsigned)id,
            .node = node_of(hwloc, (unsigned)id),
            .package = number_of_ancestor(hwloc, HWLOC_OBJ_PACKAGE, object),
            .die = number_of_ancestor(hwloc, HWLOC_OBJ_DIE, object),
            .online = true,
        };

        g_array_append_val(topology->cpus, cpu);
    }
    for (int id = hwloc_bitmap_first(nodes); id >= 0; id = hwloc_bitmap_next(nodes, id)) {
        const uint64_t peak = claimed_peak(hwloc, (unsigned)id);

        g_array_append_val(topology->nodes, id);
        g_array_append_val(topology->claimed_peaks, peak);
    }

    g_strlcpy(processor->vendor, processor_fact(hwloc, "CPUVendor"), sizeof(processor->vendor));
    g_strlcpy(processor->brand, processor_fact(hwloc, "CPUModel"), sizeof(processor->brand));
    processor->family =
        (unsigned)g_ascii_strtoull(processor_fact(hwloc, "CPUFamilyNumber"), NULL, 10);
    processor->model =
        (unsigned)g_ascii_strtoull(processor_fact(hwloc, "CPUModelNumber"), NULL, 10);
    return topology;
}

hwloc_topology_t topology_load(const char *root, bool for_running, GError **error)
{
    hwloc_topology_t hwloc = NULL;

    configure(root);
    if (hwloc_topology_init(&hwloc) < 0)
        g_error("hwloc cannot start: %s", g_strerror(errno));
    if (!for_running) {
        hwloc_topology_set_all_types_filter(hwloc, HWLOC_TYPE_FILTER_KEEP_NONE);
        hwloc_topology_set_type_filter(hwloc, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
        hwloc_topology_set_type_filter(hwloc, HWLOC_OBJ_DIE, HWLOC_TYPE_FILTER_KEEP_ALL);
        /* A node that is smaller than its package, or has no CPUs, hangs from a group. */
        hwloc_topology_set_type_filter(hwloc, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
        /* pmcd may be confined to a few CPUs; the agent counts on all of them. */
        hwloc_topology_set_flags(hwloc, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    }
    if (hwloc_topology_load(hwloc) == 0)
        return hwloc;
    hwloc_topology_destroy(hwloc);
    (void)fail(error, ERROR_FAILED, "hwloc cannot find the CPUs in %s/sys/devices/system", root);
    return NULL;
}

struct topology *topology_discover(const char *root, GError **error)
{
    hwloc_topology_t hwloc = topology_load(root, false, error);

    if (!hwloc)
        return NULL;

    struct topology *topology = copy_out(hwloc);
    hwloc_topology_destroy(hwloc);
    return topology;
}
