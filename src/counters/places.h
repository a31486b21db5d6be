/* The places where things are counted: CPUs and uncore units. A place is never forgotten. */
#pragma once

#include "plan/plan.h"

struct place {
    unsigned index; /* in places.all */
    enum scope scope;
    const char *name;   /* cpu3, or uncore_imc_0::package1::die0 */
    const char *pmu;    /* NULL for a CPU */
    int cpu;            /* for a unit, NOWHERE unless it is finer than a die */
    unsigned opened_on; /* for a unit, the CPU in its cpumask */
    int node;           /* or NOWHERE */
    int package;        /* NOWHERE if the unit's cpumask does not tell what it covers */
    bool is_stray;      /* its CPU's package is unknown, so it may be missing from any */
};

struct places {
    GPtrArray *all;  /* struct place */
    GPtrArray *cpus; /* by CPU number, with holes */
    GHashTable *units;
    GHashTable *by_node;
    GHashTable *by_package;
};

void places_init(struct places *places);
void places_clear(struct places *places);

/* Finds or makes the place that `pmu` counts for when it is opened on `cpu`. */
struct place *places_get(struct places *places, const struct plan *plan, const struct pmu *pmu,
                         const struct cpu *cpu);

/* Call after a round of places_get, before asking for a node's or a package's places. */
void places_regroup(struct places *places);

/*
 * The places in the node or package of that number, or in the machine. NULL if there is none, and
 * for every package if there is a stray.
 */
const GPtrArray *places_within(const struct places *places, enum level level, unsigned number);

static inline const struct place *places_cpu(const struct places *places, unsigned cpu)
{
    return cpu < places->cpus->len ? places->cpus->pdata[cpu] : NULL;
}
