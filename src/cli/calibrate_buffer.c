#include "cli/calibrate_buffer.h"

#include "util/files.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define CACHES_WANTED 16
#define CACHES_NEEDED 4
#define SMALLEST_BUFFER (128 * MEBIBYTE)

static size_t cache_bytes(hwloc_topology_t hwloc, hwloc_const_cpuset_t cpus)
{
    size_t bytes = 0;

    for (int depth = 0; depth < hwloc_topology_get_depth(hwloc); depth++)
        for (hwloc_obj_t object = NULL;
             (object = hwloc_get_next_obj_covering_cpuset_by_depth(hwloc, cpus, depth, object));)
            if (hwloc_obj_type_is_dcache(object->type))
                bytes += object->attr->cache.size;
    return bytes;
}

static uint64_t meminfo_bytes(const char *meminfo, const char *field)
{
    const char *found = meminfo ? strstr(meminfo, field) : NULL;

    return found ? g_ascii_strtoull(found + strlen(field), NULL, 10) * 1024 : 0;
}

/* Half of what can be had without swapping. */
static size_t room_on(const struct hwloc_obj *node)
{
    g_autofree char *meminfo = file_text("/sys/devices/system/node/node%u/meminfo", node->os_index)
                                   ?: file_text("/proc/meminfo");

    return (meminfo_bytes(meminfo, "MemFree:") + meminfo_bytes(meminfo, "Inactive(file):")) / 2;
}

bool buffer_choose_size(hwloc_topology_t hwloc, hwloc_const_cpuset_t cpus,
                        const struct hwloc_obj *node, bool as_power_of_two, size_t *size,
                        GError **error)
{
    const size_t caches = cache_bytes(hwloc, cpus);
    const size_t needed = MAX(caches * CACHES_NEEDED, SMALLEST_BUFFER / 2);

    *size = MIN(MAX(caches * CACHES_WANTED, SMALLEST_BUFFER), room_on(node));
    if (as_power_of_two)
        *size = (size_t)1 << (g_bit_storage(*size) - 1);
    return *size >= needed ||
           fail(error, ERROR_FAILED,
                "it takes %zu MiB to get past the caches, and node%u can spare %zu",
                needed / MEBIBYTE, node->os_index, *size / MEBIBYTE);
}

void *buffer_new(hwloc_topology_t hwloc, const struct hwloc_obj *node, size_t size, bool huge_pages,
                 GError **error)
{
    /* With one node there is nowhere else, and such a kernel may have no way to bind. */
    const int strict =
        hwloc_get_nbobjs_by_type(hwloc, HWLOC_OBJ_NUMANODE) > 1 ? HWLOC_MEMBIND_STRICT : 0;
    void *buffer = hwloc_alloc_membind(hwloc, size, node->nodeset, HWLOC_MEMBIND_BIND,
                                       HWLOC_MEMBIND_BYNODESET | strict);

    if (!buffer)
        return fail_with(NULL, error, ERROR_FAILED, "cannot bind memory to node%u: %s",
                         node->os_index, g_strerror(errno));
    madvise(buffer, size, huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return buffer;
}
