/* The platforms whose DRAM traffic is known, as data. */
#pragma once

#include "sources/bandwidth/part.h"

#define TERM_LIMIT 4
#define MAP_LIMIT 2

enum spelling {
    BY_LIBPFM, /* a libpfm name, whose code for one box serves them all */
    BY_TERMS,  /* sysfs format terms */
    BY_NAME,   /* a regular expression over the PMU's event names; its groups name the channel */
};

struct term {
    enum direction direction;
    const char *text;
    uint32_t bytes; /* for each count, after sysfs's scale; 0 if sysfs gives bytes itself */
};

/* Under sub-NUMA clustering, box N serves the cluster that character N of a map numbers. */
struct platform {
    const char *name;
    const char *processors; /* their names in perf/processor.c; NULL for any */
    const char *pmu;        /* regular expression over PMU names */
    enum spelling spelling;
    struct term terms[TERM_LIMIT]; /* summed; every one must be found */
    const char *write_pmu;         /* if writes have a PMU of their own */
    const char *filter;            /* terms to add to each event that is found by name */
    uint32_t usual_scale;          /* where sysfs gives none, if not 1 */
    unsigned fabric_channels;      /* each term is repeated, with these events: */
    unsigned first_fabric_event;
    const char *cluster_maps[MAP_LIMIT];
    const char *driver;  /* what provides the PMU */
    const char *unknown; /* why it has no terms */
};

/* The first row that fits a machine is the only one used. Ends with a row that has no name. */
extern const struct platform platforms[];
