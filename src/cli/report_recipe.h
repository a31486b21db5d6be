/* A report's recipe: how one process's counts give the figures of a preset. */
#pragma once

#include "cli/report_data.h"
#include "perf/formula.h"

struct report_recipe {
    struct formulas formulas;
    const struct report_event *inputs[FORMULA_INPUTS];
    const struct report_event *figures[FORMULA_LIMIT];
};

/* Sets the figures in one line's measure. They have no value unless every input has. */
void report_recipe_apply(const struct report_recipe *recipe, struct measure *measure);
