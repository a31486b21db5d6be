/* Recipes in a plan, for the source that asked for them and for any that divides their counts. */
#pragma once

#include "perf/recipe.h"
#include "plan/plan.h"

struct planned_recipe {
    unsigned source;
    unsigned row;             /* in `recipes` */
    unsigned first_event;     /* in plan.events; the formulas' other inputs follow it */
    bool is_counted;          /* if not, each of its events has the reason */
    bool is_per_cpu;          /* its figures are valid for one CPU, and so for one task */
    bool needs_timer;         /* it must be worked out every FORMULA_PERIOD */
    struct formulas formulas; /* each has the name of its figure: "retiring", "llc_misses" */
};

/* Adds the recipes of `preset` that fit this machine, with their events in bundles. */
void plan_add_recipes(struct plan *plan, unsigned source, const char *preset,
                      struct resolver *resolver);
