/* The figures of one analysis preset, which is the `self` of its source. */
#pragma once

#include "pmda/source.h"

#define PRESET_FIGURES 12
#define NO_RECIPE "no trustworthy event is known on this processor"

struct figure {
    const char *name; /* "retiring"; NULL after the preset's last */
    struct series *series;
    struct reckoning *reckoning; /* NULL unless a recipe in the plan gives it */
};

struct figures {
    struct source_context *context;
    unsigned source;
    const char *preset;
    struct figure all[PRESET_FIGURES + 1];
    GPtrArray *reckonings;
    struct timer timer;
};

/* `names` has one for each figure, in the order of their numbers, and then NULL. */
void figures_open(struct figures *figures, unsigned source, const char *preset,
                  const char *const *names);
void figures_close(struct figures *figures);
void figures_replan(struct figures *figures);

/* Whether the configuration asks for the preset, by its name or as part of "analysis". */
bool figures_are_wanted(const struct plan *plan, const char *preset);

/* By a name such as "retiring" or "topdown.retiring". NULL if the preset has no such figure. */
const struct figure *figures_find(const struct figures *figures, const char *name);

/*
 * These are false where there is no value. They read the groups that they need, unless that has
 * been done since counters_begin_round.
 */
bool figure_on_cpu(const struct figures *figures, const struct figure *figure, unsigned cpu,
                   struct amount *amount);
bool figure_sum(const struct figures *figures, const struct figure *figure, enum level level,
                unsigned number, struct amount *amount);

/* For both, `reason` may be NULL. The preset's says why each figure that lacks a value does. */
enum event_state figure_state(const struct figure *figure, GString *reason);
enum source_state figures_state(const struct figures *figures, GString *reason);
