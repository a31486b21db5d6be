/* Whether this machine can count for each cgroup, and the events that estimate DRAM traffic. */
#pragma once

#include "plan/plan.h"

void cgroups_plan(struct plan *plan, const void *data, struct resolver *resolver);

/* The planned events whose sum is taken for lines of DRAM traffic. The caller frees the array. */
GPtrArray *cgroups_dram_events(const struct plan *plan);

/* Whether the plan counts anything on that CPU. */
bool cgroups_count_on(const struct plan *plan, const struct cpu *cpu);
