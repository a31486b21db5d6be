#include "sources/analysis/check.h"

#include "perf/headroom.h"
#include "plan/recipes.h"
#include "sources/numbers.h"
#include "util/each.h"

/* What the preset needs of one PMU, which stands for all the boxes of its family. */
struct demand {
    unsigned pmu;
    unsigned events;
};

static void add_demand(GArray *demands, unsigned pmu)
{
    for_each_item(struct demand, demand, demands) {
        if (demand->pmu == pmu) {
            demand->events++;
            return;
        }
    }
    g_array_append_vals(demands, &(struct demand){ pmu, 1 }, 1);
}

/* All that is counted with the preset on. `obstacle` gets why any of its events is missing. */
static GArray *encodings_with(const struct figures *figures, GArray *demands, GString *obstacle)
{
    const struct plan *plan = figures->context->plan;
    struct resolver *resolver = resolver_new(plan->pmus, VENDOR_WAIT);
    struct plan *trial = plan_placeholder();
    struct plan view = *plan;
    GArray *encodings = g_array_copy(plan->pinned);

    view.events = trial->events;
    view.recipes = trial->recipes;
    plan_add_recipes(&view, figures->source, figures->preset, resolver);
    for_each_pointer(const struct planned_event, event, plan->events)
        if (event->source != figures->source)
            g_array_append_vals(encodings, event->event.encodings->data,
                                event->event.encodings->len);
    for_each_pointer(const struct planned_event, event, view.events) {
        const GArray *own = event->event.encodings;

        g_array_append_vals(encodings, own->data, own->len);
        if (own->len)
            add_demand(demands, g_array_index(own, struct encoding, 0).pmu);
        else
            g_string_assign(obstacle, event->reason);
    }
    plan_free(trial);
    resolver_free(resolver);
    return encodings;
}

static void describe_demand(const struct plan *plan, const struct demand *demand,
                            const GArray *encodings, GString *out)
{
    const struct pmu *pmu = plan->pmus->all->pdata[demand->pmu];
    const unsigned turns = headroom_turns(plan->pmus, demand->pmu, encodings);
    g_autofree char *family = pmu_family(pmu->name);

    g_string_append_printf(out, "%u event%s on each %s", demand->events,
                           demand->events == 1 ? "" : "s", pmu->kind == PMU_CORE ? "CPU" : family);
    if (turns > 1) {
        g_string_append_printf(out, "; multiplexed: %u groups take turns", turns);
    } else if (turns) {
        const int left =
            pmu->kind == PMU_CORE ? headroom_beside(plan->pmus, encodings) : HEADROOM_UNKNOWN;

        g_string_append(out, "; not multiplexed");
        if (left != HEADROOM_UNKNOWN)
            g_string_append_printf(out, ", %d general counter%s left", left, left == 1 ? "" : "s");
    }
}

static bool takes_slots_counter(const struct plan *plan, const GArray *encodings)
{
    for_each_item(const struct encoding, encoding, encodings)
        if (encoding->grouping == GROUPING_SLOTS && encoding->bundle > plan->bundles)
            return true;
    return false;
}

static void print_cost(const struct figures *figures, const struct checkup *checkup)
{
    GString *out = checkup->details;
    const struct plan *plan = figures->context->plan;
    g_autoptr(GArray) demands = g_array_new(FALSE, FALSE, sizeof(struct demand));
    g_autoptr(GString) obstacle = g_string_new(NO_RECIPE);
    g_autoptr(GArray) encodings = encodings_with(figures, demands, obstacle);
    const char *name = figures->preset;
    const char *state = figures_are_wanted(plan, name) ? "on" : "off";

    if (!demands->len) {
        g_autofree char *why = checkup_once(checkup, name, obstacle->str);

        checkup_state_row(out, name, "absent", why);
    }
    for_each_item(const struct demand, demand, demands) {
        g_autoptr(GString) cost = g_string_new(NULL);

        describe_demand(plan, demand, encodings, cost);
        checkup_state_row(out, name, state, cost->str);
        name = state = "";
    }
    if (takes_slots_counter(plan, encodings))
        checkup_state_row(out, "", "", "takes the top-down counter from perf stat");
}

void analysis_check(const struct figures *figures, struct checkup *checkup)
{
    g_autoptr(GString) reason = g_string_new(NULL);
    const enum source_state state = figures_state(figures, reason);

    if (figures->source == SOURCE_TOPDOWN)
        g_string_append(checkup->details, "Analysis presets, each beside all that is on\n");
    print_cost(figures, checkup);
    if (figures_are_wanted(figures->context->plan, figures->preset))
        checkup_source(checkup, figures->preset, state, reason->str);
}
