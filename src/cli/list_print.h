/* The two forms of 'hwperf list'. */
#pragma once

#include "perf/event.h"

struct list_row {
    struct catalog_entry entry;
    bool has_shape;
    struct shape shape;
};

/* A line for each struct list_row, with tabs between its SPEC, unit, scope and description. */
void list_print_plain(const GArray *rows);

/*
 * Under headings, and no wider than the terminal. An overview gives each event one line, and only
 * sums up the tracepoints, and libpfm's names where perf has the same events.
 */
void list_print_grouped(const GArray *rows, bool is_overview);
