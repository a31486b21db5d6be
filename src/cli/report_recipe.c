#include "cli/report_recipe.h"

#include "formats/report.h"

static void apply_to_extent(const struct report_recipe *recipe, struct measure *measure,
                            enum extent extent)
{
    struct formula_interval interval = { .ns = measure->time[extent], .threads = 1 };
    uint64_t figures[FORMULA_LIMIT];

    for (unsigned i = 0; i < recipe->formulas.input_count; i++)
        if (!measure_value(measure, recipe->inputs[i], extent, &interval.counts[i]))
            return;
    formulas_apply(&recipe->formulas, &interval, &(struct formula_balance){ 0 }, figures);
    for (unsigned i = 0; i < recipe->formulas.count; i++) {
        measure->amounts[recipe->figures[i]->index].sums[extent] = figures[i];
        measure->amounts[recipe->figures[i]->index].parts[extent] = 1;
    }
}

void report_recipe_apply(const struct report_recipe *recipe, struct measure *measure)
{
    struct amount least = { .has_share = true, .share = REPORT_WHOLE_SHARE };

    for (unsigned i = 0; i < recipe->formulas.input_count; i++) {
        const struct amount *input = &measure->amounts[recipe->inputs[i]->index];

        least.has_share &= input->has_share;
        least.share = MIN(least.share, input->share);
    }
    for (unsigned i = 0; i < recipe->formulas.count; i++)
        measure->amounts[recipe->figures[i]->index] = least;
    for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
        apply_to_extent(recipe, measure, extent);
}
