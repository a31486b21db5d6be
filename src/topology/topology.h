/* Which CPUs, NUMA nodes and packages a machine has, by the operating system's numbers. */
#pragma once

#include "util/error.h"

#define NOWHERE (-1) /* a node or package that is not known */

struct cpu {
    unsigned id;
    int node;
    int package;
    int die;
    bool online;
};

/* As /proc/cpuinfo has it on x86; empty and zero elsewhere. */
struct processor {
    char vendor[16];
    unsigned family;
    unsigned model;
};

struct topology {
    GArray *cpus;  /* struct cpu, by id; ids are sparse */
    GArray *nodes; /* int, in order; includes nodes with no CPUs */
    struct processor processor;
};

struct topology *topology_new(void);
void topology_free(struct topology *topology);

/* NULL if the machine has no such CPU. */
const struct cpu *topology_cpu(const struct topology *topology, unsigned id);

/* NOWHERE if the node has no CPUs, or has them in several packages. */
int topology_package_of_node(const struct topology *topology, int node);

/* Adds, as offline, the CPUs that only `earlier` has: the kernel forgets where they were. */
void topology_remember(struct topology *topology, const struct topology *earlier);

/*
 * The node that an uncore PMU counts for on `cpu`, one of the CPUs in its `cpumask`. NOWHERE
 * unless every node of that package has its own entry in the mask: one entry for several nodes
 * (sub-NUMA clustering) counts for all of them.
 */
int topology_node_of_unit(const struct topology *topology, const GArray *cpumask,
                          const struct cpu *cpu);

/* Whether `cpumask` has a CPU in every package that is online. */
bool topology_covers_packages(const struct topology *topology, const GArray *cpumask);
