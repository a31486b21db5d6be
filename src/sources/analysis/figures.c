#include "sources/analysis/figures.h"

#include "sources/analysis/reckoning.h"
#include "util/each.h"

#include <string.h>

static void set_timer(struct figures *figures)
{
    uint64_t at = NEVER;

    /* On one grid, so that all presets share a wake-up. */
    for_each_pointer(const struct reckoning, reckoning, figures->reckonings)
        if (reckoning_recipe(reckoning)->is_counted && reckoning_recipe(reckoning)->needs_timer)
            at = (clock_now() / FORMULA_PERIOD + 1) * FORMULA_PERIOD;
    loop_set_timer(figures->context->loop, &figures->timer, at);
}

static void on_timer(void *data)
{
    struct figures *figures = data;

    counters_begin_round(figures->context->counters);
    for_each_pointer(struct reckoning, reckoning, figures->reckonings)
        if (reckoning_recipe(reckoning)->needs_timer)
            reckoning_update_all(reckoning);
    set_timer(figures);
}

void figures_open(struct figures *figures, unsigned source, const char *preset,
                  const char *const *names)
{
    figures->source = source;
    figures->preset = preset;
    figures->reckonings = g_ptr_array_new_with_free_func((GDestroyNotify)reckoning_free);
    figures->timer = (struct timer){ on_timer, figures, NEVER };
    for (unsigned i = 0; names[i]; i++)
        figures->all[i] = (struct figure){ names[i], series_new() };
}

void figures_close(struct figures *figures)
{
    loop_set_timer(figures->context->loop, &figures->timer, NEVER);
    g_ptr_array_unref(figures->reckonings);
    for (const struct figure *figure = figures->all; figure->name; figure++)
        series_free(figure->series);
}

bool figures_are_wanted(const struct plan *plan, const char *preset)
{
    return plan_has_preset(plan, preset) || plan_has_preset(plan, "analysis");
}

const struct figure *figures_find(const struct figures *figures, const char *name)
{
    const char *dot = strchr(name, '.');

    for (const struct figure *figure = figures->all; figure->name; figure++)
        if (g_str_equal(figure->name, dot ? dot + 1 : name))
            return figure;
    return NULL;
}

static const struct planned_recipe *planned_row(const struct plan *plan, unsigned row)
{
    for_each_item(const struct planned_recipe, recipe, plan->recipes)
        if (recipe->row == row)
            return recipe;
    return NULL;
}

static void drop_unplanned(struct figures *figures)
{
    for (unsigned i = figures->reckonings->len; i--;) {
        const struct reckoning *reckoning = figures->reckonings->pdata[i];

        if (planned_row(figures->context->plan, reckoning_recipe(reckoning)->row))
            continue;
        for (struct figure *figure = figures->all; figure->name; figure++)
            figure->reckoning = figure->reckoning == reckoning ? NULL : figure->reckoning;
        g_ptr_array_remove_index(figures->reckonings, i);
    }
}

static void follow(struct figures *figures, const struct planned_recipe *recipe)
{
    struct figure *given[FORMULA_LIMIT] = { 0 };
    struct series *series[FORMULA_LIMIT];
    struct reckoning *reckoning = NULL;

    for (unsigned i = 0; i < recipe->formulas.count; i++) {
        given[i] = &figures->all[figures_find(figures, recipe->formulas.names[i]) - figures->all];
        series[i] = given[i]->series;
        reckoning = given[i]->reckoning;
    }
    if (reckoning) {
        reckoning_replan(reckoning, recipe);
        return;
    }
    reckoning = reckoning_new(figures->context->counters, recipe, series);
    g_ptr_array_add(figures->reckonings, reckoning);
    for (unsigned i = 0; i < recipe->formulas.count; i++)
        given[i]->reckoning = reckoning;
}

void figures_replan(struct figures *figures)
{
    drop_unplanned(figures);
    for_each_item(const struct planned_recipe, recipe, figures->context->plan->recipes)
        if (recipe->source == figures->source)
            follow(figures, recipe);
    set_timer(figures);
}

bool figure_on_cpu(const struct figures *figures, const struct figure *figure, unsigned cpu,
                   struct amount *amount)
{
    const struct place *place = places_cpu(counters_places(figures->context->counters), cpu);

    *amount = (struct amount){ 0 };
    if (!figure->reckoning || !reckoning_recipe(figure->reckoning)->is_per_cpu)
        return false;
    reckoning_update(figure->reckoning, place);
    return series_value(figure->series, place, amount);
}

bool figure_sum(const struct figures *figures, const struct figure *figure, enum level level,
                unsigned number, struct amount *amount)
{
    const struct places *places = counters_places(figures->context->counters);
    const GPtrArray *within = places_within(places, level, number);

    *amount = (struct amount){ 0 };
    if (!figure->reckoning || !within)
        return false;
    for_each_pointer(const struct place, place, within)
        reckoning_update(figure->reckoning, place);
    return series_sum(figure->series, places, level, number, amount);
}

enum event_state figure_state(const struct figure *figure, GString *reason)
{
    if (!figure->reckoning)
        return because(EVENT_UNSUPPORTED, reason, NO_RECIPE);
    return reckoning_state(figure->reckoning, reason);
}

/* Names the figures before each reason that is not all of theirs, and gives no reason twice. */
static void describe(const struct figures *figures, GString *out)
{
    g_autoptr(GPtrArray) reasons = g_ptr_array_new_with_free_func(g_free);

    for (const struct figure *figure = figures->all; figure->name; figure++) {
        GString *reason = g_string_new(NULL);

        figure_state(figure, reason);
        g_ptr_array_add(reasons, g_string_free(reason, FALSE));
    }
    for (unsigned i = 0, first = 0; i < reasons->len; i++) {
        g_autoptr(GString) names = g_string_new(NULL);
        unsigned count = 0;

        g_ptr_array_find_with_equal_func(reasons, reasons->pdata[i], g_str_equal, &first);
        if (first < i)
            continue;
        for (unsigned other = i; other < reasons->len; other++)
            if (g_str_equal(reasons->pdata[other], reasons->pdata[i]))
                g_string_append_printf(names, count++ ? ", %s" : "%s", figures->all[other].name);
        if (count < reasons->len)
            g_string_append_printf(out, i ? "; %s: " : "%s: ", names->str);
        g_string_append(out, reasons->pdata[i]);
    }
}

enum source_state figures_state(const struct figures *figures, GString *reason)
{
    unsigned states = 0;

    if (!figures_are_wanted(figures->context->plan, figures->preset))
        return because(SOURCE_OFF, reason, "add '%s' or 'analysis' to [agent] presets",
                       figures->preset);
    for_each_pointer(const struct reckoning, reckoning, figures->reckonings)
        states |= 1U << source_state_of(reckoning_state(reckoning, NULL));
    if (reason)
        describe(figures, reason);
    return states & 1U << SOURCE_FAILING   ? SOURCE_FAILING
           : states & 1U << SOURCE_WORKING ? SOURCE_WORKING
           : states & 1U << SOURCE_OFF     ? SOURCE_OFF
                                           : SOURCE_ABSENT;
}
