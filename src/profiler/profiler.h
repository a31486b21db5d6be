/* The part of the sampler that has no privilege: it drains, names and reports the samples. */
#pragma once

#include "plan/plan.h"

/* Waits on `channel` for ORDER_START, and then samples until it is shut down. It frees nothing. */
void profiler_run(const struct plan *plan, int channel, int broker);
