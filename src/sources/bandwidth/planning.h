/* Chooses the counters that see a machine's DRAM traffic, and says which node each one serves. */
#pragma once

#include "sources/bandwidth/part.h"

/* `data` is a struct bandwidth_settings. */
void bandwidth_plan(struct plan *plan, const void *data, struct resolver *resolver);
