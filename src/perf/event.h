/* An event as the kernel wants it: what to pass to perf_event_open, and what the numbers mean. */
#pragma once

#include "perf/pmu.h"

#include <linux/perf_event.h>

#define CONFIG_WORDS 4
#define CONFIG3_OFFSET 128 /* in perf_event_attr */
#define MOST_PRECISE 3     /* of perf_event_attr.precise_ip */
#define AS_PRECISE_AS_POSSIBLE (MOST_PRECISE + 1)

enum exclusion {
    EXCLUDE_USER = 1 << 0,
    EXCLUDE_KERNEL = 1 << 1,
    EXCLUDE_HYPERVISOR = 1 << 2,
    EXCLUDE_HOST = 1 << 3,
    EXCLUDE_GUEST = 1 << 4,
};

/* What an encoding needs from the group that it joins. Groups are filled in this order. */
enum grouping {
    GROUPING_CYCLES,
    GROUPING_INSTRUCTIONS, /* beside cycles, so that their ratio is exact when multiplexed */
    GROUPING_SLOTS,
    GROUPING_TOPDOWN, /* Intel's top-down events open only in a group that slots leads */
    GROUPING_ANY,
};

/* An event on one PMU. It has no padding, so it can be copied and compared as bytes. */
struct encoding {
    uint64_t config[CONFIG_WORDS];
    double scale;      /* from a count to the event's unit */
    uint32_t pmu;      /* index in pmus.all */
    uint32_t type;     /* for perf_event_attr.type */
    uint32_t exclude;  /* enum exclusion */
    uint8_t grouping;  /* enum grouping */
    uint8_t precision; /* of its samples' addresses */
    uint16_t bundle;   /* see group_planner.h; 0 for none */
};

/* These numbers are in the file of saved identifiers. */
enum scope { SCOPE_CPU, SCOPE_UNIT };
enum unit { UNIT_COUNT, UNIT_BYTES, UNIT_NANOSECONDS, UNIT_MICROJOULES };

/* All that a metric's descriptor depends on. */
struct shape {
    enum scope scope;
    enum unit unit;
    bool gauge;
};

struct event {
    bool has_shape; /* may hold even for an event that this machine cannot count */
    struct shape shape;
    GArray *encodings;          /* struct encoding, one for each PMU that counts it */
    uint64_t period, frequency; /* for sampling, if the SPEC has such a term; or 0 */
};

void event_init(struct event *event);
void event_clear(struct event *event);

/* Adds `encoding` on `pmu`, and with that settles the event's scope. */
void event_add(struct event *event, const struct pmus *pmus, const struct pmu *pmu,
               struct encoding encoding);

/* Whether that errno from perf_event_open means only that the PMU does not have the event. */
bool encoding_is_lacking(const struct encoding *encoding, int error);

/* Whether the two, which may be of different plans, are one event on one PMU. */
bool encoding_counts_the_same(const struct encoding *left, const struct encoding *right);

bool shape_equal(struct shape left, struct shape right);
const char *unit_name(enum unit unit);

/* "bytes per uncore unit". The caller frees it. */
char *shape_describe(struct shape shape);

/* A name that can be configured as it is. Its texts last for the visit. */
struct catalog_entry {
    const char *spec;
    const char *group; /* a heading for people */
    const char *description;
    enum { ENTRY_TO_BE_TRIED, ENTRY_TRACEPOINT, ENTRY_FROM_PERF } kind;
};

/* How each kind of name lists itself. */
typedef void catalog_visit(const struct catalog_entry *entry, void *data);
