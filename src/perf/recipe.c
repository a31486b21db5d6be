#include "perf/recipe.h"

#include "perf/tsc.h"
#include "util/each.h"

#include <string.h>

bool recipe_fits(const struct recipe *recipe, const struct topology *topology)
{
    if (!processor_is(&topology->processor, recipe->processors))
        return false;
    switch (recipe->condition) {
    case RECIPE_WITH_SMT:
    case RECIPE_WITHOUT_SMT:
        return topology_has_smt(topology) == (recipe->condition == RECIPE_WITH_SMT);
    case RECIPE_WITH_ERRATUM:
    case RECIPE_WITHOUT_ERRATUM:
        return topology->processor.quirks.stall_slots_hold_cycles ==
               (recipe->condition == RECIPE_WITH_ERRATUM);
    default:
        return true;
    }
}

static void ingredient_clear(void *data)
{
    struct ingredient *ingredient = data;

    g_free(ingredient->symbol);
    g_free(ingredient->spec);
    event_clear(&ingredient->event);
}

static struct ingredient ingredient_from(const char *pmu, char *text)
{
    g_auto(GStrv) words = g_strsplit(g_strstrip(text), " ", -1);
    g_auto(GStrv) code = g_strsplit(words[1], "/", 2);
    const bool is_code = !code[0][strspn(code[0], "0123456789abcdef")];
    struct ingredient ingredient = { .symbol = g_strdup(words[0]) };
    GString *spec = g_string_new(pmu);

    g_string_append_printf(spec, is_code ? "/event=0x%s" : "/%s", code[0]);
    if (code[1])
        g_string_append_printf(spec, ",umask=0x%s", code[1]);
    for (char **term = words + 2; *term; term++)
        g_string_append_printf(spec, ",%s", *term);
    ingredient.spec = g_string_free(g_string_append_c(spec, '/'), FALSE);
    event_init(&ingredient.event);
    return ingredient;
}

GArray *recipe_ingredients(const struct recipe *recipe)
{
    GArray *ingredients = g_array_new(FALSE, FALSE, sizeof(struct ingredient));
    g_auto(GStrv) bundles = g_strsplit(recipe->events, ";", -1);

    g_array_set_clear_func(ingredients, ingredient_clear);
    for (char **bundle = bundles; *bundle; bundle++) {
        g_auto(GStrv) events = g_strsplit(*bundle, ",", -1);

        for (char **event = events; *event; event++) {
            struct ingredient ingredient = ingredient_from(recipe->pmu, *event);

            ingredient.ends_bundle = !event[1];
            g_array_append_val(ingredients, ingredient);
        }
    }
    return ingredients;
}

bool recipe_resolve(const struct recipe *recipe, const struct topology *topology,
                    struct resolver *resolver, GArray *ingredients, GError **error)
{
    if (topology->processor.is_guest &&
        (recipe->condition == RECIPE_WITH_SMT || recipe->condition == RECIPE_WITHOUT_SMT))
        return fail(error, ERROR_UNSUPPORTED,
                    "on this processor the slots belong to a core, which a virtual machine may "
                    "share without knowing");
    for_each_item(struct ingredient, ingredient, ingredients) {
        g_autoptr(GError) problem = NULL;

        if (resolver_resolve(resolver, ingredient->spec, &ingredient->event, &problem))
            continue;
        /* It is spelt right, so the kernel's driver lacks it. */
        return problem->code == ERROR_UNSUPPORTED
                   ? fail_from(error, &problem)
                   : fail(error, ERROR_UNSUPPORTED, "this machine does not offer %s",
                          ingredient->spec);
    }
    return true;
}

struct formulas recipe_compile(const struct recipe *recipe, const GArray *ingredients)
{
    g_autoptr(GPtrArray) symbols = g_ptr_array_new();
    struct formulas formulas;

    for_each_item(const struct ingredient, ingredient, ingredients)
        g_ptr_array_add(symbols, ingredient->symbol);
    g_ptr_array_add(symbols, NULL);
    if (!formulas_compile(&formulas, recipe->formulas, (const char *const *)symbols->pdata,
                          strstr(recipe->formulas, "tick") ? tsc_period() : 0))
        g_error("a recipe is malformed: %s", recipe->formulas);
    return formulas;
}
