/* A bound on how much may be spent in each stretch of time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Begin with zeroes. */
struct allowance {
    uint64_t renewal;
    uint64_t spent;
};

/* False, spending nothing, if that would pass `limit` within one `window`. */
static inline bool allowance_spend(struct allowance *allowance, uint64_t amount, uint64_t limit,
                                   uint64_t window, uint64_t now)
{
    if (now >= allowance->renewal)
        *allowance = (struct allowance){ .renewal = now + window };
    if (amount > limit - allowance->spent)
        return false;
    allowance->spent += amount;
    return true;
}
