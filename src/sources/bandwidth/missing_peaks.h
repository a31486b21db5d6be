/* Why a node, a package or the machine has no peak, and what would give it one. */
#pragma once

#include "sources/bandwidth/part.h"

/* Fills memory_plan.missing_peaks. `doubt` is population_find's error, or NULL if it had none. */
void missing_peaks_explain(struct plan *plan, const GError *doubt);
