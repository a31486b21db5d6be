/* The kernel's performance monitoring units, as /sys/bus/event_source/devices describes them. */
#pragma once

#include "perf/quirks.h"
#include "util/error.h"

#include <stdint.h>

enum pmu_kind {
    PMU_SOFTWARE, /* on each CPU, with no counters to run out of: software, tracepoint, msr */
    PMU_CORE,     /* the processor's own, or that of one core type */
    PMU_PER_CPU,  /* any other that counts on each CPU */
    PMU_UNCORE,   /* counts once for each CPU in `cpus` */
};

struct pmu {
    char *name;
    uint32_t type; /* for perf_event_attr.type */
    enum pmu_kind kind;
    uint32_t rotation_ms; /* how long a multiplexed group's turn lasts */
    GArray *cpus;         /* a cpulist; NULL for every CPU */
    struct pmu_quirks quirks;
    /* For users, or NULL. Static text, which only the process that makes the plan has. */
    const char *fault;  /* why its counts would be wrong */
    const char *caveat; /* what could make them so */
};

struct pmus {
    char *root;       /* "" for this machine */
    char *directory;  /* holds one directory for each PMU */
    GPtrArray *all;   /* struct pmu, in natural order of name */
    bool is_mediated; /* KVM hands the core PMU to guests, and cannot while an event counts them */
};

struct pmus *pmus_new(const char *root);
struct pmus *pmus_scan(const char *root);
void pmus_free(struct pmus *pmus);

/* NULL if there is none. */
const struct pmu *pmus_of_type(const struct pmus *pmus, uint32_t type);

/*
 * The PMUs that `name` stands for: one by its own name, every box of a family (uncore_imc or imc),
 * every core type (cpu), or those that match a pattern with `*`. The caller frees the array.
 */
GPtrArray *pmus_named(const struct pmus *pmus, const char *name);

/* The name without its box number: uncore_imc for uncore_imc_3. The caller frees it. */
char *pmu_family(const char *name);

/* The names in the PMU's events directory, without the .scale and .unit files beside them. */
GPtrArray *pmu_event_names(const struct pmus *pmus, const struct pmu *pmu);
