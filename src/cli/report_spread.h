/* Gathers what one process's threads did, and adds that to the regions' spreads. */
#pragma once

#include "cli/report_data.h"

struct process_parts;

struct process_parts *process_parts_new(struct report *report);
void process_parts_free(struct process_parts *parts);

void process_parts_add_region(struct process_parts *parts, struct report_region *region,
                              uint64_t calls, const struct measure *measure);
void process_parts_add_path(struct process_parts *parts, struct report_region *region,
                            uint64_t thread, uint64_t calls, struct open_calls open,
                            const struct measure *measure);

/* They were those of the last of report.processes. It is then ready for the next. */
void process_parts_end(struct process_parts *parts);

/* Puts the parts in the order of their regions, and then by rank. */
void report_sort_parts(struct report *report);

/* How much longer the slowest took than the mean, in percent. False if none took any time. */
bool spread_imbalance(const struct spread *spread, double *percent);
