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
};
