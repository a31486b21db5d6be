/* Which counters see a machine's DRAM traffic, and how many bytes each count stands for. */
#pragma once

#include "plan/plan.h"

/* Adds the bandwidth events to a plan that has its topology and PMUs, or says why it cannot. */
void platforms_plan(struct plan *plan);
