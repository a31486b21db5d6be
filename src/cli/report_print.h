/* The forms in which `hwperf report` prints, on standard output. */
#pragma once

#include "cli/report_data.h"

enum listing { LIST_REGIONS, LIST_SAMPLES, LIST_CALLS };

/* With LIST_REGIONS, it adds up to `top` functions for each region. */
void print_table(const struct report *report, enum listing listing, unsigned top);

/* Only the rows and their headings. LIST_SAMPLES needs `csv`. */
void print_grid(const struct report *report, enum listing listing, bool csv);

/* All that the report holds. */
void print_json(const struct report *report);

/* Appends text with whatever a terminal would act on, and invalid UTF-8, percent-encoded. */
void append_shown(GString *out, const char *text);

extern const char *const extent_names[EXTENT_COUNT];
