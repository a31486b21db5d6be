/* Decides when to ask for a new plan and when to open counters, without holding up fetches. */
#pragma once

#include "agent/agent.h"

struct reconciler *reconciler_new(struct agent *agent);
void reconciler_free(struct reconciler *reconciler);

/* Gets the first plan and opens it, waiting only as long as pmcd will wait for an answer. */
void reconciler_start(struct reconciler *reconciler);

/* Opens what is wanted, with the same time limit; or, if a plan is on its way, when that comes. */
void reconciler_open_now(struct reconciler *reconciler);

/* Asks for a plan within `delay`, together with whatever else is asked for until then. */
void reconciler_want_plan(struct reconciler *reconciler, uint32_t plan_flags, uint64_t delay);

/* Acts on what reading the counters has found out. */
void reconciler_follow_up(struct reconciler *reconciler);

/* Why the plan in force may be out of date, or NULL. */
const char *reconciler_problem(const struct reconciler *reconciler);
