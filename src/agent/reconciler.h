/* Decides when to ask the opener for a plan, counters or a helper, without holding up fetches. */
#pragma once

#include "agent/opener.h"
#include "pmda/source_set.h"

struct reconciler *reconciler_new(struct opener *opener, struct source_set *set);

/* After tasks_finish. */
void reconciler_free(struct reconciler *reconciler);

/* Asks for the first plan, and runs the loop until that is open, or for 200 ms at most. */
void reconciler_start(struct reconciler *reconciler);

/* Asks for a plan within `delay`, together with whatever else is asked for until then. */
void reconciler_want_plan(struct reconciler *reconciler, uint32_t plan_flags, uint64_t delay);

/* Asks for a plan after `delay`, and for nothing at all before. */
void reconciler_keep_quiet(struct reconciler *reconciler, uint64_t delay);

/* Call before each turn of the loop. It acts on what the counters and the sources have found. */
void reconciler_follow_up(struct reconciler *reconciler);
