/* The part of the sampler that stays root, and runs the profiler's requests. */
#pragma once

#include "plan/plan.h"

/* Returns when the profiler has gone. */
void broker_serve(int socket, const struct plan *plan);
