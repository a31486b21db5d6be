/* What the sources tell 'hwperf check', and how its rows are laid out. */
#pragma once

#include "util/status.h"

#include <stdbool.h>

struct checkup {
    bool is_live;      /* this machine, not a captured one */
    bool has_opened;   /* the plan's events have been tried */
    GString *details;  /* headings, each with its rows */
    GString *sources;  /* the rows under the heading "Sources" */
    GPtrArray *faults; /* what the user must mend, beyond plan_complaints; it frees the texts */
    GArray *given;     /* for checkup_once */
};

void checkup_init(struct checkup *checkup, bool is_live, bool has_opened);
void checkup_clear(struct checkup *checkup);

/* Appends a row: a name, and the formatted text beside it, wrapped to 80 columns. */
#define checkup_row(out, format, name, ...) checkup_format_row(out, name, format, __VA_ARGS__)
void checkup_format_row(GString *out, const char *name, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The same, with a column for a state before the text. */
void checkup_state_row(GString *out, const char *name, const char *state, const char *text);

/*
 * What the row `name` should say for `reason`: the same, with "as for ROW" in place of any long
 * reason that an earlier row has given. The caller frees it.
 */
char *checkup_once(const struct checkup *checkup, const char *name, const char *reason);

/* "on CPUs 0-3" for "counting on CPUs 0-3", where a column has the state. */
const char *checkup_without_state(const char *reason, enum event_state state);

void checkup_source(const struct checkup *checkup, const char *name, enum source_state state,
                    const char *reason);
