/* Every region that the process has named. None is ever removed, so finding one takes no lock. */
#pragma once

#include "lib/hwperf.h"

struct hwperf_region {
    struct hwperf_region *next; /* in its bucket */
    unsigned index;             /* from 0, in order of arrival */
    uint64_t passes;            /* as an outermost region, as far as warm-up needs to know */
    char name[];
};

/* NULL if there is none. */
struct hwperf_region *names_find(const char *name);

/* Finds or adds, under the lock. Returns an enum hwperf_status. */
int names_add(const char *name, struct hwperf_region **region);
