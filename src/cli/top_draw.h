/* The layout of 'hwperf top', the same on a terminal and in a file. */
#pragma once

#include "cli/top_machine.h"
#include "cli/top_page.h"
#include "cli/top_table.h"

/* The host and the time, and then the machine in at most two thirds of the page. */
void draw_machine(struct page *page, const struct readings *readings,
                  const struct machine *machine);

struct table_layout {
    int sorted_by;         /* a column, or BY_NAME */
    unsigned first, count; /* of the rows to draw */
    unsigned estimates;    /* see estimates_read */
};

/* Its heading and rows, or why it has none. Columns are left out from the right until it fits. */
void draw_table(struct page *page, const struct table *table, const struct table_layout *layout);
