/* The time that an event or a source has missed. Gaps that overlap count once. */
#pragma once

#include "util/clock.h"

/* Changing over from one counter or helper to the next is no gap, unless it takes this long. */
#define LONGEST_CHANGEOVER (2 * SECOND)

/* All zeros before the first gap. Times are by clock_now. */
struct gaps {
    struct gaps *parent; /* or NULL; it gets each gap too */
    uint64_t missed;
    uint64_t start, end; /* of the latest gap */
    uint64_t floor;      /* the end of the one before */
};

/* Adds the `length` nanoseconds before `end`, which is no earlier than the last one given. */
void gaps_add(struct gaps *gaps, uint64_t length, uint64_t end);
