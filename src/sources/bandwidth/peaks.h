/* The most that each node's, each package's and the machine's memory can carry. */
#pragma once

#include "sources/bandwidth/part.h"

/* Fills memory_plan.peaks from the best source that each has, and missing_peaks for the rest. */
void peaks_plan(struct plan *plan, const struct bandwidth_settings *settings);

/* NULL if it is not known. The machine needs no number. */
const struct peak *peaks_find(const struct plan *plan, enum level level, int number);

/* Why peaks_find has none, and what to do; "" if it has one. NULL in a placeholder. */
const char *peaks_why_missing(const struct plan *plan, enum level level, int number);
