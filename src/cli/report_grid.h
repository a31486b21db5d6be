/* Tables and CSV: the same cells, set out in two ways. */
#pragma once

#include "cli/report_data.h"

struct grid {
    const struct report *report;
    bool csv;
    /* Private. A table is gone through twice: to find its columns' widths, and to print. */
    bool measuring;
    GPtrArray *events; /* those that have columns */
    GArray *ratios;
    GArray *widths; /* size_t */
    unsigned column;
    GString *line;
};

/* A table's headings take two rows, and CSV's one. A list of them ends with a row of zeroes. */
struct heading {
    const char *key; /* in CSV; NULL if only a table has the column */
    const char *upper;
    const char *lower; /* NULL if only CSV has it */
};

void grid_print(const struct report *report, bool csv, void (*put_rows)(struct grid *grid));

/* Those of a row that has a region, `leading`, and perhaps a measure. */
void grid_put_headings(struct grid *grid, const struct heading *leading, bool with_measure);

/* The region's name comes first in CSV, and last in a table, where it may be long. */
void grid_begin_row(struct grid *grid, const char *region);
void grid_end_row(struct grid *grid, const char *region);

void grid_put_text(struct grid *grid, const char *text, bool right_aligned);
void grid_put_number(struct grid *grid, uint64_t number);    /* which may be NOT_GIVEN */
void grid_put_time(struct grid *grid, uint64_t nanoseconds); /* likewise */
void grid_put_ratio(struct grid *grid, bool known, const double *ratio);
void grid_put_measure(struct grid *grid, const struct measure *measure);
