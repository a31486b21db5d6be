/* Which CPUs, NUMA nodes and packages a machine has, by the operating system's numbers. */
#pragma once

#include "perf/processor.h"
#include "util/error.h"

#include <stdint.h>

#define NOWHERE (-1) /* a node, package or die that is not known */

enum level { LEVEL_NODE, LEVEL_PACKAGE, LEVEL_MACHINE };

enum presence { EVEN_OFFLINE, ONLY_ONLINE };

struct cpu {
    unsigned id;
    int node; /* these four may be NOWHERE */
    int package;
    int die;
    int core; /* within its die */
    bool online;
};

struct topology {
    GArray *cpus;          /* struct cpu, by id; ids are sparse */
    GArray *nodes;         /* int, in order; includes nodes with no CPUs */
    GArray *claimed_peaks; /* uint64_t, beside `nodes`: the bytes a second that HMAT claims, or 0 */
    struct processor processor;
    bool knows_nodes; /* see topology_nodes_of_package */
};

struct topology *topology_new(void);
void topology_free(struct topology *topology);

/* NULL if the machine has no such CPU. */
const struct cpu *topology_cpu(const struct topology *topology, unsigned id);

/* Whether two CPUs are threads of one core. */
static inline bool cpus_share_core(const struct cpu *one, const struct cpu *other)
{
    return one != other && one->core != NOWHERE && one->core == other->core &&
           one->die == other->die && one->package == other->package;
}

/* Whether any two are, online or not. */
bool topology_has_smt(const struct topology *topology);

bool topology_has_node(const struct topology *topology, int node);

/* False only if the node has CPUs and all of them are offline. */
bool topology_node_is_online(const struct topology *topology, int node);

bool topology_node_has_cpus(const struct topology *topology, int node);

/* False if some CPU's package is unknown. It could be in any, so then no package is whole. */
bool topology_knows_packages(const struct topology *topology);

/* An array of int, in order, which the caller frees. There are no packages unless all are known. */
GArray *topology_packages(const struct topology *topology, enum presence presence);

/*
 * The same for the nodes of a package's CPUs. Empty if they are unknown: the kernel does not say
 * which package has a node whose CPUs are all offline. The online ones are always known.
 */
GArray *topology_nodes_of_package(const struct topology *topology, int package,
                                  enum presence presence);

/* NOWHERE if the node has no CPUs, or has them in several packages or an unknown one. */
int topology_package_of_node(const struct topology *topology, int node);

/*
 * Adds, as offline, the CPUs that only `earlier` has: the kernel forgets where they were. Nodes
 * that were known stay so, and a die that is left alone keeps its number.
 */
void topology_remember(struct topology *topology, const struct topology *earlier);

/*
 * The node that an uncore PMU counts for on `cpu`, one of the CPUs in its `cpumask`. NOWHERE
 * unless every node of that package has its own entry in the mask: one entry for several nodes
 * (sub-NUMA clustering) counts for all of them. So it is also NOWHERE if the package, or its
 * nodes, are unknown.
 */
int topology_node_of_unit(const struct topology *topology, const GArray *cpumask,
                          const struct cpu *cpu);

/* Whether `cpumask` has a CPU in every package that is online. */
bool topology_covers_packages(const struct topology *topology, const GArray *cpumask);
