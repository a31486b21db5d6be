/* Arm's core PMU opens any code, and counts nothing for one that the processor lacks. */
#pragma once

#include "perf/event.h"

/*
 * Fails with ERROR_UNSUPPORTED if `encoding` is for such a PMU, and is known not to count. Only
 * the architecture's common events can be known: nothing lists a processor's own.
 */
bool arm_check(const struct pmus *pmus, const struct encoding *encoding, GError **error);

/*
 * The terms of the common event of that name, whether or not `pmu` has it, so that it is not taken
 * for a misspelling. NULL for any other name or kind of PMU. The caller frees them.
 */
char *arm_event_terms(const struct pmu *pmu, const char *name);
