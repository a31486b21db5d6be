#include "lib/presets.h"

#include "formats/report_writer.h"
#include "perf/recipe.h"
#include "util/cpulist.h"
#include "util/each.h"
#include "util/files.h"
#include "util/words.h"

#include <string.h>

#define THREADS_PRESETS "topdown flops cache numa"
#define CORE_PMU "cpu"

/* Recipes ask only which processor it is, and whether a core has several threads. */
static struct topology *first_core(struct setup *setup)
{
    g_autofree char *text = file_text("/sys/devices/system/cpu/cpu0/topology/thread_siblings_list");
    g_autoptr(GArray) siblings = cpulist_parse(text ?: "0", NULL) ?: cpulist_new();
    struct topology *topology = topology_new();

    topology->processor = *setup_processor(setup);
    for_each_item(const unsigned, id, siblings)
        g_array_append_vals(topology->cpus, &(struct cpu){ .id = *id, .online = true }, 1);
    return topology;
}

static bool prepare(struct setup *setup, const struct recipe *recipe,
                    const struct topology *topology, GArray *ingredients, GError **error)
{
    if (!g_str_equal(recipe->pmu, CORE_PMU) || recipe_is_by_core(recipe))
        return fail(error, ERROR_UNSUPPORTED,
                    "this processor counts that for a whole %s; the agent can",
                    recipe_is_by_core(recipe) ? "core while SMT is on" : "cache");
    if (setup->counted_count + ingredients->len > LAYOUT_EVENT_LIMIT)
        return fail(error, ERROR_INVALID, "its events would pass the limit of %d",
                    LAYOUT_EVENT_LIMIT);
    return recipe_resolve(recipe, topology, setup->resolver, ingredients, error);
}

/* An event can be in two bundles, and so the bundle is part of its name. */
static void add_ingredients(struct setup *setup, const struct recipe *recipe,
                            const GArray *ingredients, unsigned *bundle)
{
    struct report_writer writer = { setup->recipes };
    uint16_t first = (uint16_t)setup->counted_count;

    writer_begin_line(&writer, "recipe");
    writer_put_text(&writer, recipe->preset);
    writer_put_text(&writer, recipe->formulas);
    writer_put_number(&writer, ingredients->len);
    for_each_item(const struct ingredient, ingredient, ingredients) {
        struct evsel *evsel = &setup->counted[setup->counted_count++];

        evsel_init(evsel, ingredient->spec, setup->resolver);
        g_free(evsel->spec);
        evsel->spec = g_strdup_printf("%s.%u:%s", recipe->preset, *bundle, ingredient->spec);
        for_each_item(struct encoding, encoding, evsel->event.encodings)
            encoding->bundle = first + 1;
        writer_put_text(&writer, ingredient->symbol);
        writer_put_number(&writer, setup->counted_count);
        if (ingredient->ends_bundle) {
            first = (uint16_t)setup->counted_count;
            ++*bundle;
        }
    }
    writer_end_line(&writer);
}

static void add_recipe(struct setup *setup, const struct recipe *recipe,
                       const struct topology *topology, unsigned *bundle)
{
    g_autoptr(GArray) ingredients = recipe_ingredients(recipe);
    g_autoptr(GError) error = NULL;

    if (prepare(setup, recipe, topology, ingredients, &error)) {
        add_ingredients(setup, recipe, ingredients, bundle);
        return;
    }

    const struct formulas formulas = recipe_compile(recipe, ingredients);
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < formulas.count; i++)
        g_string_append_printf(text, "%s%s.%s", i ? ", " : "", recipe->preset, formulas.names[i]);
    g_string_append_printf(text, ": %s", error->message);
    g_ptr_array_add(error->code == ERROR_INVALID ? setup->complaints : setup->remarks,
                    g_string_free(text, FALSE));
}

bool presets_add(struct setup *setup, const char *word)
{
    if (!words_overlap(word, THREADS_PRESETS))
        return false;

    g_autofree char *line = g_strconcat("recipe ", word, " ", NULL);
    if (strstr(setup->recipes->str, line))
        return true;

    struct topology *topology = first_core(setup);
    unsigned bundle = 1;
    bool has_any = false;
    for (const struct recipe *recipe = recipes; recipe->preset; recipe++) {
        if (!g_str_equal(recipe->preset, word) || !recipe_fits(recipe, topology))
            continue;
        add_recipe(setup, recipe, topology, &bundle);
        has_any = true;
    }
    if (!has_any)
        g_ptr_array_add(setup->remarks,
                        g_strdup_printf("%s: hwperf has no recipe for this processor", word));
    topology_free(topology);
    return true;
}
