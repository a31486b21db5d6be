/* Lends out the hardware counters for as long as any 'hwperf pause' is connected. */
#pragma once

#include "pmda/source_set.h"

/* Its `self` is a struct source_set. */
extern const struct offer pauses_offer;
