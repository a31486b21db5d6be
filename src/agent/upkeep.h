/* Decides when to ask for a new plan and when to open counters, without holding up fetches. */
#pragma once

#include "agent/agent.h"

struct upkeep *upkeep_new(struct agent *agent);
void upkeep_free(struct upkeep *upkeep);

/* Gets the first plan and opens it, waiting only as long as pmcd will wait for an answer. */
void upkeep_start(struct upkeep *upkeep);

/* Opens what is wanted, with the same time limit; or, if a plan is on its way, when that comes. */
void upkeep_open_now(struct upkeep *upkeep);

/* Asks for a plan within `delay`, together with whatever else is asked for until then. */
void upkeep_want_plan(struct upkeep *upkeep, uint32_t plan_flags, uint64_t delay);

/* Acts on what reading the counters has found out. */
void upkeep_follow_up(struct upkeep *upkeep);

/* Why the plan in force may be out of date, or NULL. */
const char *upkeep_problem(const struct upkeep *upkeep);
