/* One counter made from readings that fall or leap between sessions. */
#pragma once

#include "util/gaps.h"

#include <stdbool.h>

/* All zeros before the first reading. Times are by clock_now. */
struct splice {
    uint64_t epoch;
    uint64_t reading;
    uint64_t read_at;
    uint64_t zero;
    uint64_t restarted_at;
};

/*
 * Returns the counter, which is the reading itself until there is a gap: the time before a reading
 * that has another `epoch` or is lower. That goes to `gaps`, and the counter starts from zero.
 */
uint64_t splice_add(struct splice *splice, uint64_t epoch, uint64_t reading, uint64_t now,
                    struct gaps *gaps);
