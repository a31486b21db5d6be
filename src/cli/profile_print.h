/* The forms in which 'hwperf profile' writes. Each appends to `out`. */
#pragma once

#include "cli/profile_input.h"

enum profile_rows { ROWS_APART, ROWS_BY_FUNCTION, ROWS_BY_COMMAND, ROWS_BY_CGROUP };

struct profile_view {
    const struct profile_input *input;
    const GPtrArray *list; /* of the selected profile, which is not empty */
    const char *title;     /* printable */
    bool compares;         /* with a baseline */
    bool shows_workloads;  /* some are known, and not all are the root */

    /* For the table. */
    enum profile_rows rows;
    unsigned most_rows; /* 0 for all */
    bool sorts_by_total;
};

void profile_print_table(const struct profile_view *view, GString *out);
void profile_print_folded(const struct profile_view *view, GString *out);
void profile_print_svg(const struct profile_view *view, GString *out);
void profile_print_pprof(const struct profile_view *view, GString *out);

/* A node's name for people, without a build ID. The caller frees it. */
char *profile_readable(const char *name);

/* The same for a workload, by its title if it has one. */
char *profile_readable_workload(const struct profile_view *view, const char *path);
