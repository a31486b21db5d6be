/* The forms in which `hwperf report` prints, on standard output. */
#pragma once

#include "cli/report_data.h"

enum listing {
    LIST_REGIONS,
    LIST_SAMPLES,
    LIST_CALLS,
    LIST_TREE,
    LIST_SPREAD,
    LIST_PROCESSES,
    LIST_THREADS,
    LISTING_COUNT
};

/* With LIST_REGIONS, it adds the spreads and up to `top` functions for each region. */
void print_table(const struct report *report, enum listing listing, unsigned top);

/* Only the rows and their headings. LIST_SAMPLES needs `csv`. */
void print_grid(const struct report *report, enum listing listing, bool csv);

/* Whether several processes or threads have called some region. */
bool report_has_spread(const struct report *report);

/* All that the report holds. The call tree is as large as the rest, and so only on request. */
void print_json(const struct report *report, bool with_tree);

/* Appends text with whatever a terminal would act on, and invalid UTF-8, percent-encoded. */
void append_shown(GString *out, const char *text);

extern const char *const extent_names[EXTENT_COUNT];
extern const char *const spread_names[SPREAD_LEVELS];
