/* One thread's counters. */
#pragma once

#include "lib/evsel.h"

/*
 * Divides the events into groups that the kernel accepts and schedules, and blames those that fit
 * none. The groups point into `evsels`. Under the lock.
 */
GPtrArray *meter_plan(struct evsel *evsels, unsigned count);

struct meter;

/* Opens the groups for the calling thread. Under the lock, as is freeing, which accepts NULL. */
struct meter *meter_new(const GPtrArray *groups, struct evsel *evsels, unsigned count);
void meter_free(struct meter *meter);

/*
 * Fills in the events' words of a reading (see formats/regions.h), less those of `discount`; no
 * count or clock ever falls. Returns a bit for each event that this thread does not count. Only for
 * the thread that opened it.
 */
uint64_t meter_read(struct meter *meter, const uint64_t *discount, uint64_t *reading);
