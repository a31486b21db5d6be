/*
 * One metric's values over a step, which is one or more records. Nothing is interpolated, so a gap
 * in any of them is a gap in the step.
 */
#pragma once

#include "cli/top_instances.h"

#include <math.h>

/* A value is a number, or one of these. */
#define VALUE_NONE ((double)NAN)
#define VALUE_GAP ((double)INFINITY) /* it was being counted, but not for all of the step */

enum track_kind {
    TRACK_LEVEL,   /* the latest value; also text */
    TRACK_COUNTER, /* its rate, for each second */
    TRACK_BIRTHS,  /* a counter whose instances come and go, and begin at zero */
    TRACK_RATE,    /* the agent's rate since the last record, of instances that come and go */
    TRACK_CHUNKS,  /* bytes, which are joined in `chunks` */
};

struct track_instance {
    int number;
    char *name; /* NULL for a metric with no instances */

    /* The rest is the track's own. */
    unsigned record; /* the last in which it had a value */
    uint64_t count;
    char *text;
    double sum;     /* over the step; or VALUE_NONE or VALUE_GAP */
    double covered; /* the seconds of the step for which it had values */
};

struct track {
    char *name;
    pmDesc description; /* its pmid is PM_ID_NULL while the name is unknown */
    enum track_kind kind;
    GHashTable *instances; /* struct track_instance, by number */
    GString *chunks;       /* of the step */
    double time;           /* of its last record; 0 before the first */
    double period;         /* between its last two */
    double span;           /* of its records in their step */
    unsigned step;
    unsigned record;
    bool had_values; /* in its last record */
    bool is_cut_off; /* from that */
    bool has_gap;    /* a record of the step had none */
    bool is_used;
};

struct track *track_new(const char *name);
void track_free(struct track *track);

/* Forgets all values but levels, which may be logged only once. */
void track_restart(struct track *track);

/* At the end of a step: one that should have had another record by `time` is out of date. */
void track_expire(struct track *track, double time, unsigned step);

/* Says that time has passed of which no record will tell. */
void track_interrupt(struct track *track);

void track_add(struct track *track, const pmValueSet *values, double time, unsigned step,
               struct instances *instances);

/* With PM_IN_NULL, a metric that has instances gives its first. */
double track_value(const struct track *track, int number);

/*
 * The same, where instances come and go. One that `presence` has for more of the step did not go:
 * its value was withheld, which is a gap and not zero.
 */
double track_value_beside(const struct track *track, const struct track *presence, int number);

/* By name, or with NULL the first. */
const struct track_instance *track_find(const struct track *track, const char *name);

/* NULL unless that instance, as for track_find, has text. */
const char *track_text(const struct track *track, const char *name);

/* The last that the instance has had, even if it has gone; or NULL. */
const char *track_last_text(const struct track *track, int number);

/* Each struct track_instance, in no order. The caller frees the list. */
static inline GList *track_instances(const struct track *track)
{
    return g_hash_table_get_values(track->instances);
}
