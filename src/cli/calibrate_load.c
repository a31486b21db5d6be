#include "cli/calibrate_load.h"

#include "util/cpulist.h"

#include <string.h>

#define PASSES 20000
#define STEPS 1000
#define SWEPT_LINES 4096 /* divides the lines of any buffer that gets past the caches */
#define CACHE_MARGIN 4

static bool has_memory(const struct hwloc_obj *node)
{
    return node && node->attr->numanode.local_memory;
}

/* Other nodes of the same package are local to some processors' events, and remote to others'. */
static hwloc_obj_t remote_node(hwloc_topology_t hwloc, const struct topology *topology, int package)
{
    for (hwloc_obj_t node = NULL;
         (node = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_NUMANODE, node));) {
        const int other = topology_package_of_node(topology, (int)node->os_index);

        if (has_memory(node) && other != NOWHERE && package != NOWHERE && other != package)
            return node;
    }
    return NULL;
}

bool site_find(struct site *site, hwloc_topology_t hwloc, const struct topology *topology,
               GArray *spared, GError **error)
{
    /* From the last, since the first CPUs take most interrupts. */
    for (int i = hwloc_get_nbobjs_by_type(hwloc, HWLOC_OBJ_PU) - 1; i >= 0; i--) {
        hwloc_obj_t pu = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_PU, (unsigned)i);
        const struct cpu *cpu = topology_cpu(topology, pu->os_index);
        hwloc_obj_t node =
            cpu ? hwloc_get_numanode_obj_by_os_index(hwloc, (unsigned)MAX(cpu->node, 0)) : NULL;

        if (!has_memory(node) || (spared && cpulist_has(spared, cpu->id)))
            continue;
        *site = (struct site){ hwloc, pu, node, remote_node(hwloc, topology, cpu->package) };
        return true;
    }
    return fail(error, ERROR_FAILED, "no CPU that may be used has memory in its own node");
}

unsigned load_variants(enum load_kind kind)
{
    struct flop_loop loop;
    unsigned count = 1;

    while ((kind == LOAD_DOUBLES || kind == LOAD_SINGLES) && flop_loop_at(count, &loop))
        count++;
    return count;
}

static size_t cache_size(const struct site *site, hwloc_obj_type_t level)
{
    const struct hwloc_obj *cache = hwloc_get_ancestor_obj_by_type(site->hwloc, level, site->cpu);

    return cache ? cache->attr->cache.size : 0;
}

static bool size_between_caches(const struct site *site, size_t *size, GError **error)
{
    const size_t inner = cache_size(site, HWLOC_OBJ_L2CACHE);

    *size = inner ? (size_t)1 << g_bit_storage(inner * CACHE_MARGIN - 1) : 0;
    return (inner && *size * CACHE_MARGIN <= cache_size(site, HWLOC_OBJ_L3CACHE)) ||
           fail(error, ERROR_UNSUPPORTED, "the kernel knows of no L3 cache far larger than L2");
}

static bool prepare_memory(struct load *load, GError **error)
{
    const struct site *site = load->site;
    const enum load_kind kind = load->kind;
    const bool is_remote = kind == LOAD_REMOTE_CHASE || kind == LOAD_REMOTE_SWEEP;
    const struct hwloc_obj *node = is_remote ? site->remote : site->local;
    size_t size = 0;

    if (!node)
        return fail(error, ERROR_UNSUPPORTED, "no other package has memory of its own");
    if (!(kind == LOAD_CACHED_CHASE
              ? size_between_caches(site, &size, error)
              : buffer_choose_size(site->hwloc, site->cpu->cpuset, node, true, &size, error)))
        return false;
    load->lines = buffer_new(site->hwloc, node, size, kind != LOAD_PAGED_CHASE, error);
    if (!load->lines)
        return false;
    load->line_count = size / sizeof(*load->lines);
    load->reached = load->lines;
    chase_link(load->lines, load->line_count);

    const size_t used = strlen(load->title);
    g_snprintf(load->title + used, sizeof(load->title) - used, ", %zu MiB of node%u",
               size / MEBIBYTE, node->os_index);
    return true;
}

bool load_prepare(struct load *load, enum load_kind kind, unsigned variant, const struct site *site,
                  GError **error)
{
    static const char *const titles[] = {
        [LOAD_DOUBLES] = "double precision, in ",
        [LOAD_SINGLES] = "single precision, in ",
        [LOAD_STEADY_BRANCHES] = "predictable branches",
        [LOAD_RANDOM_BRANCHES] = "random branches",
        [LOAD_CACHED_CHASE] = "a chase within L3",
        [LOAD_LOCAL_CHASE] = "a chase in local memory",
        [LOAD_REMOTE_CHASE] = "a chase in remote memory",
        [LOAD_PAGED_CHASE] = "a chase in small pages",
        [LOAD_LOCAL_SWEEP] = "reading local memory",
        [LOAD_REMOTE_SWEEP] = "reading remote memory",
    };

    *load = (struct load){ .kind = kind, .site = site };
    g_strlcpy(load->title, titles[kind], sizeof(load->title));
    switch (kind) {
    case LOAD_DOUBLES:
    case LOAD_SINGLES:
        flop_loop_at(variant, &load->flops);
        g_strlcat(load->title, load->flops.name, sizeof(load->title));
        return !load->flops.lacks ||
               fail(error, ERROR_UNSUPPORTED, "the processor lacks %s", load->flops.lacks);
    case LOAD_STEADY_BRANCHES:
    case LOAD_RANDOM_BRANCHES:
        return HAS_LOOPS ||
               fail(error, ERROR_UNSUPPORTED, "there is no loop for this architecture");
    default:
        return prepare_memory(load, error);
    }
}

void load_clear(struct load *load)
{
    if (load->lines)
        hwloc_free(load->site->hwloc, load->lines, load->line_count * sizeof(*load->lines));
}

static uint64_t advance_flops(const struct flop_loop *loop, bool is_single)
{
    /* Zeros are as much work as other numbers, and never become denormal. */
    static const union vector zeros;
    union vector added;
    union vector fused;

    (is_single ? loop->in_single : loop->in_double)(PASSES, &zeros, &added, &fused);
    return PASSES * flop_loop_operations(loop, is_single);
}

uint64_t load_advance(struct load *load)
{
    switch (load->kind) {
    case LOAD_DOUBLES:
    case LOAD_SINGLES:
        return advance_flops(&load->flops, load->kind == LOAD_SINGLES);
    case LOAD_STEADY_BRANCHES:
        branch_loop(PASSES, false, &load->seed);
        return (uint64_t)PASSES * STEADY_PASS_INSTRUCTIONS;
    case LOAD_RANDOM_BRANCHES:
        branch_loop(PASSES, true, &load->seed);
        return PASSES;
    case LOAD_LOCAL_SWEEP:
    case LOAD_REMOTE_SWEEP:
        chase_sweep(load->lines + load->swept, SWEPT_LINES);
        load->swept = (load->swept + SWEPT_LINES) % load->line_count;
        return (uint64_t)SWEPT_LINES * LINE_BYTES;
    default:
        load->reached = chase_follow(load->reached, STEPS);
        return STEPS;
    }
}
