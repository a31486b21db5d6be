/* How many of a core's general counters a set of events leaves to other programs. */
#pragma once

#include "perf/event.h"

#define HEADROOM_UNKNOWN (-1)

/*
 * The fewest on any type of core, beside `encodings` and the kernel's watchdog. It asks the driver,
 * which alone knows what goes on a fixed counter, and takes no counter to do so.
 */
int headroom_beside(const struct pmus *pmus, const GArray *encodings);

/*
 * How many groups `encodings` need on that PMU, keeping their bundles whole; more than one take
 * turns. 0 if the driver cannot be asked, which for an uncore PMU takes the privilege to count.
 */
unsigned headroom_turns(const struct pmus *pmus, unsigned pmu, const GArray *encodings);
