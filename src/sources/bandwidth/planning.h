/* Chooses the counters that see a machine's DRAM traffic, and says which node each one serves. */
#pragma once

#include "perf/resolver.h"
#include "plan/plan.h"

/* Adds the bandwidth events to a plan that has its topology and PMUs, or says why it cannot. */
void platforms_plan(struct plan *plan, const struct bandwidth_settings *settings,
                    struct resolver *resolver);
