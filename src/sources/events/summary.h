/* The state of the named events as a whole, for source.state and source.reason. */
#pragma once

#include "counters/counters.h"

/* `reason` may be NULL. */
enum source_state counters_summary(struct counters *counters, GString *reason);
