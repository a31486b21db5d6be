/* perfevent's derived events, as comments that define PCP's derived metrics. */
#pragma once

#include "plan/perfevent_spelling.h"

/* One heading of the result. */
struct converted_heading {
    char *text;        /* "[events skx]" */
    GArray *spellings; /* struct spelling */
};

/* Returns how many it left out. */
unsigned conversion_add_derived(const GPtrArray *sections, const GArray *headings, GString *out);
