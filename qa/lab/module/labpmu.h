/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * labpmu: PMU drivers whose counters advance at known rates.
 *
 * Only the "hardware" is invented.  Scheduling, multiplexing, groups, time
 * accounting, permissions and hotplug are the kernel's own perf_event core.
 * For throw-away virtual machines only.  See docs/testing.md for the file format.
 */
#pragma once

#define pr_fmt(fmt) "labpmu: " fmt

#include <linux/perf_event.h>

#define MAX_FILES 96
#define MAX_CODES 96
#define MAX_FIXED 4
#define MAX_METRICS 8
#define NO_FIXED (-1)

/* What the description says about one event code. */
struct lab_code {
    u32 type; /* HARDWARE, HW_CACHE, or RAW for the PMU's own codes */
    u64 config;
    enum { NO_RATE, RATE, GAUGE, GENERIC } kind;
    u64 value;  /* counts a second, what a gauge holds, or the raw code behind a generic event */
    u64 second; /* counts a second that the second load adds */
    int error;  /* opening it gives this, unless 0 */
    int fixed;  /* the fixed counter that can count it, or NO_FIXED */
};

/* What some events ask of one CPU's counters. Each top-down metric is like a fixed counter. */
struct lab_demand {
    int general;
    int needs[MAX_FIXED + MAX_METRICS];
    int prefers[MAX_FIXED + MAX_METRICS]; /* these can make do with a general counter */
};

enum lab_scope { CORE, SOCKET, NODE, MACHINE, SIBLINGS };
enum lab_load { FIRST_LOAD, SECOND_LOAD };

struct lab_dir {
    struct attribute_group group;
    struct attribute *attrs[MAX_FILES + 2];
    struct dev_ext_attribute files[MAX_FILES];
    unsigned int n;
};

struct lab_pmu {
    struct pmu pmu;
    struct list_head link;
    char name[48];
    enum lab_scope scope;
    bool registered, partial, no_groups, any_group;
    int absent;                /* the socket that lacks this box, or -1 */
    struct cpumask reach;      /* the CPUs that it exists on */
    struct cpumask owners;     /* for uncore, one online CPU of each domain */
    struct cpumask follows;    /* if any, it counts only these CPUs' time in user mode */
    unsigned int counters;     /* general ones */
    unsigned int metrics;      /* Intel's top-down events */
    unsigned int share_bits;   /* their precision; 0 if they are exact */
    unsigned int user_percent; /* of each count; 0 if privilege levels make no difference */
    u64 pair_mask, pair_code;  /* the events that take two counters */
    u64 parts_mask;            /* each of these bits selects a part, and the parts add up */
    u64 any_thread;            /* the bit that makes an event count for its whole core */
    bool hashed;               /* each unlisted raw code has its own rate, not the default */
    u64 default_rate;
    unsigned int ncodes;
    struct lab_code codes[MAX_CODES];
    struct lab_demand __percpu *busy; /* by owning CPU */
    struct lab_dir format, events, interface;
    const struct attribute_group *groups[5];
};

static inline struct lab_pmu *to_lab(struct pmu *pmu)
{
    return container_of(pmu, struct lab_pmu, pmu);
}

static inline const struct cpumask *domain_of(const struct lab_pmu *lab, unsigned int cpu)
{
    return lab->scope == SOCKET     ? topology_core_cpumask(cpu)
           : lab->scope == SIBLINGS ? topology_sibling_cpumask(cpu)
           : lab->scope == NODE     ? cpumask_of_node(cpu_to_node(cpu))
                                    : cpu_online_mask;
}

/* description.c: adds the PMUs of `text` to `pmus`, even on failure. They point into `text`. */
int description_parse(char *text, struct list_head *pmus);

/* NULL if the description says nothing about that code. */
struct lab_code *description_find(struct lab_pmu *lab, u32 type, u64 config);

/* events.c: fills in the driver's callbacks. */
void events_set_callbacks(struct pmu *pmu);

/*
 * counters.c: notes in the new event which counters it can use, or refuses it as the x86 drivers
 * would. `config` is its raw code, and `fixed` is as in lab_code.
 */
int counters_admit(struct perf_event *event, u64 config, int fixed);

/* Whose privilege levels an admitted event is counted at. */
const struct perf_event_attr *counters_filter(const struct perf_event *event);

/* Whether an admitted event is one of Intel's shares, whose leader counts the slots. */
bool counters_is_share(const struct perf_event *event);

/* On this CPU. False if there is no room. */
bool counters_take(struct perf_event *event);
void counters_release(struct perf_event *event);

/* clock.c: the time that counters follow, which runs at that load's percent of perf's own. */
u64 work_clock(enum lab_load which, u64 now);
