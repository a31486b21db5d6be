/* How the named events fare as a whole. */
#pragma once

#include "counters/counters.h"
#include "pmda/checkup.h"

/* For source.state and source.reason. `reason` may be NULL. */
enum source_state events_summary(struct counters *counters, GString *reason);

void events_check(struct counters *counters, struct checkup *checkup);

/* What is allowed but probably not meant, each with file and line. The caller frees the array. */
GPtrArray *events_warnings(const struct plan *plan);
