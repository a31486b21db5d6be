#include "plan/recipes.h"

#include "util/each.h"

/* Takes over the encodings. An event's name must be the same in every plan, and in no other row. */
static bool add_events(struct plan *plan, const struct planned_recipe *planned,
                       const GArray *ingredients)
{
    unsigned bundle = plan->events->len;
    bool are_bundled = true;

    for_each_item(struct ingredient, ingredient, ingredients) {
        g_autofree char *name = g_strdup_printf("recipe %u %s", planned->row, ingredient->spec);
        struct planned_event *event = plan_add(plan, planned->source, name, ingredient->spec);
        const struct event empty = event->event;

        event->event = ingredient->event;
        ingredient->event = empty;
        if (ingredient->ends_bundle) {
            are_bundled &= plan_bundle(plan, bundle);
            bundle = plan->events->len;
        }
    }
    return are_bundled;
}

static void add_recipe(struct plan *plan, unsigned source, const struct recipe *recipe,
                       struct resolver *resolver)
{
    g_autoptr(GArray) ingredients = recipe_ingredients(recipe);
    const struct event *first = &g_array_index(ingredients, struct ingredient, 0).event;
    g_autoptr(GError) error = NULL;
    struct planned_recipe planned = {
        .source = source,
        .row = (unsigned)(recipe - recipes),
        .first_event = plan->events->len,
        .formulas = recipe_compile(recipe, ingredients),
    };

    if (recipe_resolve(recipe, plan->topology, resolver, ingredients, &error) &&
        virtual_pmu_admit(&plan->verdict, plan->pmus, first, &error)) {
        planned.is_per_cpu = first->shape.scope == SCOPE_CPU && !recipe_is_by_core(recipe);
        /* Intel's shares have 8 bits, of all the slots since they were last read. */
        planned.needs_timer =
            planned.formulas.has_products ||
            g_array_index(first->encodings, struct encoding, 0).grouping == GROUPING_SLOTS;
    }
    if (!add_events(plan, &planned, ingredients) && !error)
        error_set(&error, ERROR_UNSUPPORTED, "the events of %s cannot share a group", recipe->pmu);
    planned.is_counted = !error;
    for (unsigned i = planned.first_event; error && i < plan->events->len; i++)
        plan_reject(plan, plan->events->pdata[i], EVENT_UNSUPPORTED, error->message);
    g_array_append_val(plan->recipes, planned);
}

void plan_add_recipes(struct plan *plan, unsigned source, const char *preset,
                      struct resolver *resolver)
{
    for (const struct recipe *recipe = recipes; recipe->preset; recipe++)
        if (g_str_equal(recipe->preset, preset) && recipe_fits(recipe, plan->topology))
            add_recipe(plan, source, recipe, resolver);
}
