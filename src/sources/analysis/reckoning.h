/*
 * One recipe at work on every CPU or unit. Its figures are counters in ordinary series, whose gaps
 * and states follow those of its events, so that they are summed as events are.
 */
#pragma once

#include "counters/counters.h"
#include "plan/recipes.h"

struct reckoning;

/* `figures` has a series for each formula. They must outlast it, and be no other's meanwhile. */
struct reckoning *reckoning_new(struct counters *counters, const struct planned_recipe *recipe,
                                struct series *const *figures);

/* Its figures' counters depart. */
void reckoning_free(struct reckoning *reckoning);

/* After each counters_apply whose plan still has the recipe. */
void reckoning_replan(struct reckoning *reckoning, const struct planned_recipe *recipe);

const struct planned_recipe *reckoning_recipe(const struct reckoning *reckoning);

/* Brings the figures at `place` up to date, unless that has been done in this round. */
void reckoning_update(struct reckoning *reckoning, const struct place *place);
void reckoning_update_all(struct reckoning *reckoning);

/* The state of its worst event, and in `reason`, which may be NULL, where and why. */
enum event_state reckoning_state(const struct reckoning *reckoning, GString *reason);
