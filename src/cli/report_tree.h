/* The call tree of a report. */
#pragma once

#include "cli/report_data.h"

void report_tree_init(struct report *report);
void report_tree_clear(struct report *report);

/* Finds or adds. With no `parent`, it is for calls whose callers were not told apart. */
struct report_path *report_path_under(struct report *report, struct report_path *parent,
                                      const struct report_region *region);

/*
 * The paths that were called, each before its children and the longest first. It numbers them. The
 * caller frees the array.
 */
GPtrArray *report_walk_tree(const struct report *report);

/* Of the time in all outermost regions, with open calls. False if there is none. */
bool path_share(const struct report *report, const struct report_path *path, double *share);
