/* The numbers that archives know the sources and their instance domains by. They never change. */
#pragma once

enum source_number {
    SOURCE_CONFIG = 0,
    SOURCE_COUNTERS = 1,
    SOURCE_BANDWIDTH = 2,
    SOURCE_VMWARE = 3,
    SOURCE_PSEUDO = 4,
    SOURCE_SAMPLING = 5,
    SOURCE_REGIONS = 6,
    SOURCE_TOPDOWN = 7,
    SOURCE_FLOPS = 8,
    SOURCE_CACHE = 9,
    SOURCE_NUMA = 10,
    SOURCE_LATENCY = 11,
    SOURCE_LINKS = 12,
    SOURCE_IO = 13,
    SOURCE_IDLE = 14,
    SOURCE_CGROUPS = 15,
    SOURCE_RESCTRL = 16,
};

/* Those that are missing here are the machine's, in pmda/domains.h. */
enum domain_number {
    DOMAIN_UNIT = 4,
    DOMAIN_EVENT = 5,
    DOMAIN_CHANNEL = 7,
    DOMAIN_FUNCTION = 8,
    DOMAIN_COMMAND = 9,
    DOMAIN_STACK = 10,
    DOMAIN_REGION = 11,
    DOMAIN_REGION_EVENT = 12,
    DOMAIN_CGROUP = 13,
    DOMAIN_RESCTRL = 15,
};

/* Of the subtrees that have a metric for each event. A PMID has room for 12. */
enum family_number {
    FAMILY_PERCPU = 0,
    FAMILY_PERUNIT = 1,
    FAMILY_PERNODE = 2,
    FAMILY_PERPACKAGE = 3,
    FAMILY_ALL = 4,
    FAMILY_RAW = 5,
    FAMILY_ENABLED = 6,
    FAMILY_RUNNING = 7,
    FAMILY_PERCGROUP = 8,
    FAMILY_CGROUP_RATE = 9,
    FAMILY_CGROUP_IDLE = 10,
};
