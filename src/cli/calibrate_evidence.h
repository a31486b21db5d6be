/* What calibration finds: a table that is printed as it grows, and the same as JSON. */
#pragma once

#include "plan/recipes.h"

#include <stdio.h>

/* A figure under a load. It agrees if `counted` is from `low` to `high`. */
struct finding {
    const char *figure; /* flops.double */
    const char *place;  /* where it was counted: cpu3, node0, all */
    const char *unit;   /* "" for a count, "B", "ns" or "%" */
    double expected;    /* NAN if only the range is known */
    double low, high;
    double counted;
};

static inline bool finding_agrees(const struct finding *finding)
{
    return finding->counted >= finding->low && finding->counted <= finding->high;
}

struct evidence;

/* Describes the machine of `plan`, which it does not keep. `table` is NULL to print none. */
struct evidence *evidence_new(const struct plan *plan, FILE *table);
void evidence_free(struct evidence *evidence);

/* Begins a preset's tests. `reason` says how it is counted here, and what it lacks. */
void evidence_begin_preset(struct evidence *evidence, const char *preset, enum source_state state,
                           const char *reason);
void evidence_add_recipe(struct evidence *evidence, const struct recipe *recipe);
void evidence_add_event(struct evidence *evidence, const struct plan *plan,
                        const struct planned_event *event);

/* Begins a load of that preset. evidence_time_load adds for how many nanoseconds it ran. */
void evidence_begin_load(struct evidence *evidence, const char *format, ...) G_GNUC_PRINTF(2, 3);
void evidence_time_load(struct evidence *evidence, uint64_t duration);

/* Adds to that load, and returns whether the finding agrees. */
bool evidence_add(struct evidence *evidence, const struct finding *finding);
void evidence_remark(struct evidence *evidence, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A test that was not made. ERROR_UNSUPPORTED, for what the machine lacks, is no failure. */
void evidence_skip(struct evidence *evidence, const char *subject, enum error_kind kind,
                   const char *reason);

/* Adds a line for [bandwidth], which is given only if no test disagrees. */
void evidence_advise(struct evidence *evidence, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Ends the table. Fails, saying why, unless something was tested and all is well. */
bool evidence_conclude(struct evidence *evidence, GError **error);

/* After evidence_conclude. It names neither the host nor any path of the user's. */
void evidence_print_json(const struct evidence *evidence, FILE *out);
