/* One counter that never falls or leaps, made from readings that do both between sessions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros before the first reading. */
struct splice {
    bool started;
    uint64_t epoch;
    uint64_t reading;
    uint64_t total;
};

/*
 * Returns the counter, which starts at the first reading. It gains the difference between two
 * readings only if they have the same `epoch` and the later one is not lower.
 */
uint64_t splice_add(struct splice *splice, uint64_t epoch, uint64_t reading);
