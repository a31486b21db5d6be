#include "pmda/source.h"

extern const struct source config_source;
extern const struct source counters_source;
extern const struct source bandwidth_source;
extern const struct source vmware_source;
extern const struct source pseudo_source;
extern const struct source sampling_source;
extern const struct source regions_source;

const struct source *const sources[SOURCE_COUNT] = {
    [SOURCE_CONFIG] = &config_source,       [SOURCE_COUNTERS] = &counters_source,
    [SOURCE_BANDWIDTH] = &bandwidth_source, [SOURCE_VMWARE] = &vmware_source,
    [SOURCE_PSEUDO] = &pseudo_source,       [SOURCE_SAMPLING] = &sampling_source,
    [SOURCE_REGIONS] = &regions_source,
};
