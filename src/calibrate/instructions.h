/* Counts a loop of known length, to catch hypervisors whose counters count nonsense. */
#pragma once

#include "events/event.h"

/*
 * Runs the loop in this thread on `cpu`, under `encoding`. ERROR_UNSUPPORTED on an architecture
 * for which there is no loop.
 */
bool instructions_try(const struct encoding *encoding, unsigned cpu, uint64_t *executed,
                      uint64_t *counted, GError **error);
