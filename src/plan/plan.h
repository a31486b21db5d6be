/*
 * What to count on one machine: the configuration resolved against its PMUs and topology. The
 * opener makes a plan and both processes hold a copy, so that an index is enough to name an event.
 */
#pragma once

#include "perf/topology.h"
#include "perf/virtual_pmu.h"
#include "plan/part.h"

#define NO_SOURCE SOURCE_LIMIT /* of an event that is only there to lead a group */

#define TO_COUNT_NOHZ_FULL "to count there, set [agent] cpus = all"

struct planned_event {
    char *name; /* unless it is named, one that no user can choose */
    char *spec;
    unsigned source;
    unsigned line;    /* in the configuration; 0 if built in, and those get descriptors first */
    bool is_named;    /* it is served under its NAME, so it needs an identifier */
    bool is_optional; /* counted only if other programs still have counters */
    enum event_state state; /* EVENT_COUNTING if nothing is known against it */
    char *reason;           /* while EVENT_COUNTING, a remark or NULL */
    struct event event;
};

struct plan {
    bool is_placeholder;  /* nothing is known yet */
    uint64_t retry_delay; /* after which a new plan may know more names, or NEVER */
    struct topology *topology;
    struct pmus *pmus;
    struct pmu_verdict verdict; /* on the core PMU; it passes from plan to plan */
    GPtrArray *events;          /* struct planned_event */
    uint16_t bundles;           /* how many there are */
    GArray *recipes;            /* struct planned_recipe, of recipes.h */
    char *presets;              /* see plan_has_preset */
    GArray *cpus;               /* a cpulist; NULL for all */
    GArray *spared_cpus;        /* a cpulist of those that must not be interrupted, or NULL */
    gid_t pause_group;

    /* Only the process that makes the plan has these. */
    bool presets_are_named;
    GArray *pinned; /* struct encoding: what helpers will open */
    int headroom;   /* see headroom_beside */

    char *config_path;
    bool config_found;
    bool config_is_stale; /* the file is broken, and this plan is from the last good one */
    GPtrArray *problems;  /* the file's, other than events that are EVENT_INVALID */

    struct plan_part parts[SOURCE_LIMIT];
};

/* A plan with no CPUs and no events, to stand in until the first real one is ready. */
struct plan *plan_placeholder(void);
void plan_free(struct plan *plan);

/* Appends an event that has no encodings yet. */
struct planned_event *plan_add(struct plan *plan, unsigned source, const char *name,
                               const char *spec);

/*
 * Makes the events from index `first` on one bundle: on each CPU they share a group, or none is
 * open. False if they could not, because they are too many or do not have the same lanes.
 */
bool plan_bundle(struct plan *plan, unsigned first);

/*
 * Makes a source's own share of the plan: a zeroed struct of `size` bytes. It begins with
 * `array_count` pointers to GArray, each of which may stay NULL. Neither their items nor the rest
 * may hold a pointer, so that the plan can copy and free it unseen.
 */
void *plan_make_details(struct plan *plan, unsigned source, unsigned size, unsigned array_count);

/* Says what the source will do, or why it cannot. */
void plan_conclude(struct plan *plan, unsigned source, enum source_state state, const char *format,
                   ...) G_GNUC_PRINTF(4, 5);

static inline enum source_state plan_state_after(const GError *error)
{
    return error->code == ERROR_UNSUPPORTED ? SOURCE_ABSENT
           : error->code == ERROR_PENDING   ? SOURCE_OFF
                                            : SOURCE_FAILING;
}

/* Adds to the problems of the file. */
void plan_complain(const struct plan *plan, unsigned line, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Adds to plan.pinned. `encodings` may be NULL. */
void plan_pin(struct plan *plan, const GArray *encodings);

/* Appends which CPUs are spared, and how to count them all the same. */
void plan_describe_spared(const struct plan *plan, GString *out);

bool plan_has_preset(const struct plan *plan, const char *preset);

/* Takes the event out of counting. The reason gains the file and line, if it has them. */
void plan_reject(const struct plan *plan, struct planned_event *event, enum event_state state,
                 const char *reason);

/* The file's problems and its invalid events, each with file and line. Borrows the strings. */
GPtrArray *plan_complaints(const struct plan *plan);

const struct pmu *plan_pmu(const struct plan *plan, const struct encoding *encoding);

/* Whether `encoding` is to be opened on `cpu`. */
bool plan_counts_on(const struct plan *plan, const struct encoding *encoding, unsigned cpu);
