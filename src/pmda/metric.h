/* A row of a metric table, from which come its descriptor, its name and its help. */
#pragma once

#include "perf/event.h"
#include "pmda/domains.h"
#include "util/gaps.h"
#include "util/status.h"

struct metric_kind {
    int type;
    int semantics;
    pmUnits units;
};

#define UNITS_NONE PMDA_PMUNITS(0, 0, 0, 0, 0, 0)
#define UNITS_COUNT PMDA_PMUNITS(0, 0, 1, 0, 0, PM_COUNT_ONE)
#define UNITS_BYTES PMDA_PMUNITS(1, 0, 0, PM_SPACE_BYTE, 0, 0)
#define UNITS_NANOSECONDS PMDA_PMUNITS(0, 1, 0, 0, PM_TIME_NSEC, 0)

/* clang-format off */
#define KIND_COUNTER(...) { PM_TYPE_U64, PM_SEM_COUNTER, __VA_ARGS__ }
#define KIND_GAUGE(...) { PM_TYPE_U64, PM_SEM_INSTANT, __VA_ARGS__ }
#define KIND_STATE { PM_TYPE_U32, PM_SEM_INSTANT, UNITS_NONE }
#define KIND_TEXT { PM_TYPE_STRING, PM_SEM_INSTANT, UNITS_NONE }
/* clang-format on */

/* All zeros until a metric_fetch fills it. See history.h for what a client then gets. */
struct value {
    pmAtomValue atom;
    uint64_t
        restarted_at;   /* by clock_now: a counter's last start from zero, or a state's last gap */
    uint64_t age;       /* for a counter, by how many nanoseconds it may be behind */
    unsigned after_gap; /* for a state, what it is to a client that has yet to hear of that gap */

    /* For a counter of which the client gets the rate. */
    uint64_t rate_unit;       /* the nanoseconds that the rate is for; 0 for any other value */
    bool is_newborn;          /* there was nothing to count before `restarted_at` */
    uint64_t watched_since;   /* of a newborn: when its source last had a gap, or 0 */
    unsigned former_instance; /* its number before this one, or 0 */
};

/* Returns PMDA_FETCH_NOVALUES (0), _STATIC (1), _DYNAMIC, or a PCP error. */
typedef int metric_fetch(void *subject, unsigned argument, unsigned instance, struct value *value);

struct metric {
    unsigned item;    /* part of its PMID, so it never changes */
    const char *name; /* below "hwperf." */
    struct metric_kind kind;
    unsigned domain;
    metric_fetch *fetch;
    unsigned argument; /* for `fetch` */
    const char *summary;
    const char *help;
};

/* Of the metrics that serve an event. */
static inline struct metric_kind kind_of_shape(struct shape shape)
{
    static const pmUnits units[] = {
        [UNIT_COUNT] = UNITS_COUNT,
        [UNIT_BYTES] = UNITS_BYTES,
        [UNIT_NANOSECONDS] = UNITS_NANOSECONDS,
        [UNIT_MICROJOULES] = UNITS_COUNT, /* PCP 6 has no unit of energy */
    };

    return shape.gauge ? (struct metric_kind){ PM_TYPE_DOUBLE, PM_SEM_INSTANT, units[shape.unit] }
                       : (struct metric_kind){ PM_TYPE_U64, PM_SEM_COUNTER, units[shape.unit] };
}

/* Hands `text` over as a string metric's value. */
static inline int value_from_text(GString *text, struct value *value)
{
    value->atom.cp = g_string_free(text, FALSE);
    return PMDA_FETCH_DYNAMIC;
}

/* `after_gap` is 0 unless `state` says that all is well. */
static inline struct value value_from_state(unsigned state, unsigned after_gap,
                                            const struct gaps *gaps)
{
    return (struct value){ .atom.ul = state, .restarted_at = gaps->end, .after_gap = after_gap };
}
