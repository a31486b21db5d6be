/* The bandwidth source's part of a plan. */
#pragma once

#include "plan/plan.h"
#include "sources/bandwidth/settings.h"
#include "sources/numbers.h"

#define PATTERN_LIMIT 96

struct traffic_event {
    unsigned index; /* in plan.events */
    enum direction direction;
    uint32_t bytes_per_count;
    char channel[64]; /* which of a unit's channels it counts; empty for all */
};

/* The channels whose names match the pattern are this node's. */
struct assignment {
    char pattern[PATTERN_LIMIT];
    int node;
    unsigned line; /* in the configuration; 0 if built in */
};

struct peak {
    enum level level;
    int number;
    uint64_t bytes_per_second;
    char origin[96]; /* for users */
};

struct missing_peak {
    enum level level;
    int number;
    char reason[320]; /* for users: the cause, and the fix if there is one */
};

struct memory_plan {
    GArray *events;        /* struct traffic_event */
    GArray *assignments;   /* struct assignment */
    GArray *peaks;         /* struct peak */
    GArray *missing_peaks; /* struct missing_peak, for each node, package and machine without one */
};

/* NULL in a placeholder. */
static inline const struct memory_plan *memory_of(const struct plan *plan)
{
    return plan->parts[SOURCE_BANDWIDTH].details;
}

static inline struct planned_event *planned(const struct plan *plan,
                                            const struct traffic_event *event)
{
    return plan->events->pdata[event->index];
}
