/* Keeps the kernel's counters in step with a plan, through reloads, hotplug and contention. */
#pragma once

#include "counters/series.h"
#include "formats/control.h"
#include "util/clock.h"

struct counters;

/*
 * It will hold no more than `descriptor_limit` descriptors; the configuration's last events go
 * without. `gaps`, which may be NULL, has an item for each source, and gets those of its events.
 */
struct counters *counters_new(struct group_opener opener, size_t descriptor_limit,
                              struct gaps *gaps);
void counters_free(struct counters *counters);

/*
 * Takes over `plan`, which the opener must hold too. Counters that it drops stop at once, and new
 * ones are opened by counters_tend. The rest count on undisturbed.
 */
void counters_apply(struct counters *counters, struct plan *plan);

/* Stops those counters at once, and lets counters_tend open the others. `reason` is copied. */
void counters_set_paused(struct counters *counters, enum pause_scope scope, const char *reason);

/*
 * Opens and regroups, as far as the opener has answers. Returns when, by clock_now, to call it
 * again, or NEVER. Reading can bring that forward: see counters_round.
 */
uint64_t counters_tend(struct counters *counters);

/* Whether counters_tend has yet to get an answer from the opener. */
bool counters_are_opening(const struct counters *counters);

/* What reading has found: work since the last counters_tend, deaths since counters_apply. */
const struct round *counters_round(const struct counters *counters);

/* Makes every value stale, so that the next use of each group reads it. */
void counters_begin_round(struct counters *counters);

/* The series of that name, which lasts as long as `counters`. It is made if need be. */
struct series *counters_series(struct counters *counters, const char *name);

const struct plan *counters_plan(const struct counters *counters);
const struct places *counters_places(const struct counters *counters);
