/* What the sources tell 'hwperf check'. */
#pragma once

#include "util/status.h"

#include <stdbool.h>

struct checkup {
    bool is_live;      /* this machine, not a captured one */
    bool has_opened;   /* the plan's events have been tried */
    GString *details;  /* headings, each with its rows */
    GString *sources;  /* the rows under the heading "Sources" */
    GPtrArray *faults; /* what the user must mend, beyond plan_complaints; it frees the texts */
};

/* Appends a row that begins with a column of names. */
#define checkup_row(out, format, ...)                                                              \
    g_string_append_printf(out, "  %-20s " format "\n", __VA_ARGS__)

static inline void checkup_source(const struct checkup *checkup, const char *name,
                                  enum source_state state, const char *reason)
{
    checkup_row(checkup->sources, "%-11s %s", name, source_state_name(state), reason);
}
