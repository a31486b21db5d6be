/*
 * What to count on one machine: the configuration resolved against its PMUs and topology. The
 * opener makes a plan and both processes hold a copy, so that an index is enough to name an event.
 */
#pragma once

#include "perf/event.h"
#include "perf/topology.h"
#include "perf/virtual_pmu.h"
#include "plan/config.h"
#include "sources/bandwidth/part.h"
#include "sources/sampling/planning.h"
#include "util/status.h"

enum purpose {
    PURPOSE_NAMED,  /* served under its NAME */
    PURPOSE_LEADER, /* only there to lead a group */
    PURPOSE_READS,  /* part of the bandwidth metrics */
    PURPOSE_WRITES,
    PURPOSE_TRANSFERS, /* reads and writes together */
};

struct planned_event {
    char *name; /* unless PURPOSE_NAMED, one that no user can choose */
    char *spec;
    unsigned line; /* in the configuration; 0 if built in */
    enum purpose purpose;
    bool on_demand;           /* it is known to open, but is not opened until counters_demand */
    uint32_t bytes_per_count; /* for the bandwidth metrics */
    char *channel;            /* likewise: which of a unit's channels it counts, or NULL for all */
    enum event_state state;   /* EVENT_COUNTING if nothing is known against it */
    char *reason;             /* NULL while EVENT_COUNTING */
    struct event event;
};

struct plan {
    bool is_placeholder; /* nothing is known yet */
    struct topology *topology;
    struct pmus *pmus;
    struct pmu_verdict verdict; /* on the core PMU; it passes from plan to plan */
    GPtrArray *events;          /* struct planned_event; those that matter most come first */
    unsigned presets;
    GArray *cpus; /* a cpulist; NULL for all */
    gid_t pause_group;

    char *config_path;
    bool config_found;
    bool config_is_stale; /* the file is broken, and this plan is from the last good one */
    GPtrArray *problems;  /* the file's, other than events that are EVENT_INVALID */

    enum source_state bandwidth_state;
    char *bandwidth_reason; /* when working, the platform's name */
    GArray *assignments;    /* struct assignment */
    GArray *peaks;          /* struct peak */

    struct sampling_plan sampling;
};

struct plan *plan_new(void);
void plan_free(struct plan *plan);

/* A plan with no CPUs and no events, to stand in until the first real one is ready. */
struct plan *plan_placeholder(void);

/* Appends an event that has no encodings yet. */
struct planned_event *plan_add(struct plan *plan, const char *name, const char *spec);

/* Takes the event out of counting. The reason gains the file and line, if it has them. */
void plan_reject(const struct plan *plan, struct planned_event *event, enum event_state state,
                 const char *reason);

/* The file's problems and its invalid events, each with file and line. Borrows the strings. */
GPtrArray *plan_complaints(const struct plan *plan);

const struct pmu *plan_pmu(const struct plan *plan, const struct encoding *encoding);

/* Whether `encoding` is to be opened on `cpu`. */
bool plan_counts_on(const struct plan *plan, const struct encoding *encoding, unsigned cpu);
