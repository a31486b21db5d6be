/* Lends out the hardware counters for as long as any 'hwperf pause' is connected. */
#pragma once

#include "agent/agent.h"

struct offer pauses_offer(struct agent *agent);
