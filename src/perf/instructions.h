/* Counts a loop of known length, to catch hypervisors whose counters count nonsense. */
#pragma once

#include "perf/event.h"

#define INSTRUCTION_TOLERANCE 0.05

struct loop_count {
    uint64_t executed;
    uint64_t counted;
};

/*
 * Runs a loop of about `length` instructions in this thread, under `encoding` on `cpu`. Fails if
 * the thread was ever elsewhere or had no counter, and with ERROR_UNSUPPORTED on an architecture
 * for which there is no loop.
 */
bool instructions_count(const struct encoding *encoding, unsigned cpu, uint64_t length,
                        struct loop_count *count, GError **error);
