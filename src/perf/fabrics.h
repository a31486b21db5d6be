/*
 * AMD's fabric and memory-controller PMUs need one context, a CPU in their cpumask, for each data
 * fabric. Many kernels give them one for each package or each core die, and a sum over those is a
 * part or a multiple of the truth.
 */
#pragma once

#include "perf/pmu.h"
#include "perf/topology.h"

/* Takes out the contexts that repeat another. Where that cannot put it right, sets pmu.fault. */
void fabrics_correct(struct pmus *pmus, const struct topology *topology);
