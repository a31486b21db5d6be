/* How many of a core's general counters a set of events leaves to other programs. */
#pragma once

#include "perf/event.h"

#define HEADROOM_UNKNOWN (-1)

/*
 * The fewest on any type of core, beside `encodings` and the kernel's watchdog. It asks the driver,
 * which alone knows what goes on a fixed counter, and takes no counter to do so.
 */
int headroom_beside(const struct pmus *pmus, const GArray *encodings);
