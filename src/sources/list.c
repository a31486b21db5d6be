#include "sources/list.h"

#include "sources/numbers.h"

extern const struct source counters_source, bandwidth_source, vmware_source, pseudo_source,
    sampling_source, regions_source, topdown_source, flops_source, cache_source, numa_source,
    latency_source, links_source, io_source, idle_source, cgroups_source, resctrl_source;

const struct source *const sources[SOURCE_LIMIT] = {
    [SOURCE_CONFIG] = &status_source,       [SOURCE_COUNTERS] = &counters_source,
    [SOURCE_BANDWIDTH] = &bandwidth_source, [SOURCE_VMWARE] = &vmware_source,
    [SOURCE_PSEUDO] = &pseudo_source,       [SOURCE_SAMPLING] = &sampling_source,
    [SOURCE_REGIONS] = &regions_source,     [SOURCE_TOPDOWN] = &topdown_source,
    [SOURCE_FLOPS] = &flops_source,         [SOURCE_CACHE] = &cache_source,
    [SOURCE_NUMA] = &numa_source,           [SOURCE_LATENCY] = &latency_source,
    [SOURCE_LINKS] = &links_source,         [SOURCE_IO] = &io_source,
    [SOURCE_IDLE] = &idle_source,           [SOURCE_CGROUPS] = &cgroups_source,
    [SOURCE_RESCTRL] = &resctrl_source,
};

const struct part_type *const *source_part_types(void)
{
    static const struct part_type *types[SOURCE_LIMIT];

    for (unsigned id = 0; sources[id]; id++)
        types[id] = &sources[id]->part;
    return types;
}
