/* Trying again ever more rarely. */
#pragma once

#include "util/clock.h"

struct backoff {
    uint64_t first, longest; /* delays */
    uint64_t delay;          /* the latest; set it to 0 once all is well again */
};

/* After a failure: when, by clock_now, to try again. */
static inline uint64_t backoff_next(struct backoff *backoff)
{
    backoff->delay = CLAMP(2 * backoff->delay, backoff->first, backoff->longest);
    return clock_now() + backoff->delay;
}
