/* The known loads that one CPU runs to prove the analysis presets. */
#pragma once

#include "cli/calibrate_chase.h"
#include "cli/calibrate_loops.h"
#include "perf/topology.h"

/* The comment says what each one's work is counted in. */
enum load_kind {
    LOAD_DOUBLES,         /* operations */
    LOAD_SINGLES,         /* operations */
    LOAD_STEADY_BRANCHES, /* instructions */
    LOAD_RANDOM_BRANCHES, /* branches */
    LOAD_CACHED_CHASE,    /* steps; it fits in L3, but not in L2 */
    LOAD_LOCAL_CHASE,     /* steps */
    LOAD_REMOTE_CHASE,    /* steps */
    LOAD_PAGED_CHASE,     /* steps; local, and without huge pages */
    LOAD_LOCAL_SWEEP,     /* bytes */
    LOAD_REMOTE_SWEEP,    /* bytes */
};

/* Where loads run. */
struct site {
    hwloc_topology_t hwloc;
    hwloc_obj_t cpu;
    hwloc_obj_t local;  /* its node */
    hwloc_obj_t remote; /* a node of another package, or NULL */
};

/* Finds a CPU whose node has memory, leaving out the cpulist `spared`, which may be NULL. */
bool site_find(struct site *site, hwloc_topology_t hwloc, const struct topology *topology,
               GArray *spared, GError **error);

struct load {
    char title[80];
    enum load_kind kind;
    const struct site *site;
    struct flop_loop flops;
    uint64_t seed;
    struct chase_line *lines;
    size_t line_count;
    const volatile struct chase_line *reached;
    size_t swept;
};

/* How many forms the load has: one for each width of vector, or just one. */
unsigned load_variants(enum load_kind kind);

/*
 * Sets the title even if it fails, as it does with ERROR_UNSUPPORTED where the machine lacks
 * something. Call load_clear either way.
 */
bool load_prepare(struct load *load, enum load_kind kind, unsigned variant, const struct site *site,
                  GError **error);
void load_clear(struct load *load);

/* Runs it in this thread for well under a millisecond, and returns the work done. */
uint64_t load_advance(struct load *load);
