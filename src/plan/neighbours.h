/* What a plan gives up for the rest of the machine, unless the configuration says otherwise. */
#pragma once

#include "plan/plan.h"

/* The CPUs that the kernel keeps free of ticks, as a cpulist; NULL if there is none. */
GArray *neighbours_nohz_full(const char *root);

/*
 * For a plan that has all its events. Takes out the optional ones unless three general counters
 * stay free with them, sets plan.headroom, and remarks on what the other events leave out.
 */
void neighbours_consider(struct plan *plan);
