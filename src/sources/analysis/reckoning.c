#include "sources/analysis/reckoning.h"

#include "util/each.h"

/* The recipe at one place. Times are by clock_now. */
struct site {
    const struct place *place;
    struct site *next_thread; /* round its core, if the recipe is by core; or itself */
    bool is_left_out;         /* because another thread of its core is not counted */
    uint64_t taken_in_at;     /* when it last stopped being left out */
    uint64_t round;           /* of its last update */

    /* Its events, as of then. */
    enum counter_status status;
    uint64_t gap_at, joined_at;
    uint64_t ns;
    uint64_t totals[FORMULA_INPUTS];

    struct formula_balance balance;
    struct counter *figures[FORMULA_LIMIT];
};

struct reckoning {
    struct counters *counters;
    struct planned_recipe recipe;
    struct series *events[FORMULA_INPUTS];
    struct series *figures[FORMULA_LIMIT];
    GPtrArray *sites; /* by place index, with holes */
};

struct reckoning *reckoning_new(struct counters *counters, const struct planned_recipe *recipe,
                                struct series *const *figures)
{
    struct reckoning *reckoning = g_new0(struct reckoning, 1);

    reckoning->counters = counters;
    reckoning->sites = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < recipe->formulas.count; i++)
        reckoning->figures[i] = figures[i];
    reckoning_replan(reckoning, recipe);
    return reckoning;
}

void reckoning_free(struct reckoning *reckoning)
{
    for_each_pointer(const struct site, site, reckoning->sites)
        for (unsigned i = 0; site && i < reckoning->recipe.formulas.count; i++)
            site->figures[i]->status = COUNTER_DEPARTED;
    g_ptr_array_unref(reckoning->sites);
    g_free(reckoning);
}

const struct planned_recipe *reckoning_recipe(const struct reckoning *reckoning)
{
    return &reckoning->recipe;
}

static struct site *site_at(const struct reckoning *reckoning, const struct place *place)
{
    return place && place->index < reckoning->sites->len ? reckoning->sites->pdata[place->index]
                                                         : NULL;
}

static void add_site(struct reckoning *reckoning, const struct place *place)
{
    struct site *site = g_new0(struct site, 1);

    site->place = place;
    site->next_thread = site;
    for (unsigned i = 0; i < reckoning->recipe.formulas.count; i++)
        site->figures[i] = series_make_counter(reckoning->figures[i], place);
    g_ptr_array_set_size(reckoning->sites, (int)MAX(reckoning->sites->len, place->index + 1));
    reckoning->sites->pdata[place->index] = site;
}

/* Each site points at the thread with the next higher number, and the last at the first. */
static void link_to_core(const struct reckoning *reckoning, struct site *site)
{
    const struct plan *plan = counters_plan(reckoning->counters);
    const GArray *encodings = reckoning->events[0]->event->event.encodings;
    const struct cpu *own = topology_cpu(plan->topology, (unsigned)site->place->cpu);
    const bool was_left_out = site->is_left_out;
    struct site *first = NULL;
    struct site *next = NULL;

    site->is_left_out = false;
    for_each_item(const struct cpu, cpu, plan->topology->cpus) {
        if (!own || !encodings->len || (cpu != own && !cpus_share_core(own, cpu)))
            continue;

        struct site *thread =
            site_at(reckoning, places_cpu(counters_places(reckoning->counters), cpu->id));
        first = first ?: thread;
        next = next ?: cpu->id > own->id ? thread : NULL;
        site->is_left_out |=
            cpu->online &&
            !plan_counts_on(plan, &g_array_index(encodings, struct encoding, 0), cpu->id);
    }
    site->next_thread = next ?: first ?: site;
    if (was_left_out && !site->is_left_out)
        site->taken_in_at = clock_now();
}

void reckoning_replan(struct reckoning *reckoning, const struct planned_recipe *recipe)
{
    const struct plan *plan = counters_plan(reckoning->counters);

    g_assert(recipe->formulas.input_count > 0);
    reckoning->recipe = *recipe;
    for (unsigned i = 0; i < recipe->formulas.input_count; i++) {
        const struct planned_event *event = plan->events->pdata[recipe->first_event + i];

        reckoning->events[i] = counters_series(reckoning->counters, event->name);
    }
    for (unsigned i = 0; i < recipe->formulas.count; i++)
        reckoning->figures[i]->event = reckoning->events[0]->event;
    for_each_pointer(const struct counter, counter, reckoning->events[0]->counters)
        if (counter && !site_at(reckoning, counter->place))
            add_site(reckoning, counter->place);
    for_each_pointer(struct site, site, reckoning->sites)
        if (site && recipe_is_by_core(&recipes[recipe->row]))
            link_to_core(reckoning, site);
    /* So that no interval has both the old members and the new. */
    reckoning_update_all(reckoning);
}

static enum counter_status worse_status(enum counter_status status, const struct counter *counter)
{
    /* One with no counter has gone without a descriptor. */
    const enum counter_status other = counter ? counter->status : COUNTER_FAILED;

    if (MIN(status, other) <= COUNTER_UNSUPPORTED)
        return MIN(status, other);
    return status == COUNTER_COUNTING ? other : status;
}

/* Adds to `interval` what the site has counted since the last call, if that holds no gap. */
static void gather(const struct reckoning *reckoning, struct site *site,
                   struct formula_interval *interval)
{
    const unsigned count = reckoning->recipe.formulas.input_count;
    const struct site before = *site;

    site->status = site->is_left_out ? COUNTER_DEPARTED : COUNTER_COUNTING;
    site->joined_at = MAX(site->joined_at, site->taken_in_at);
    for (unsigned i = 0; i < count; i++) {
        const struct counter *counter = series_counter(reckoning->events[i], site->place);

        site->status = worse_status(site->status, counter);
        if (!counter)
            continue;
        site->gap_at = MAX(site->gap_at, counter->gap_at);
        site->joined_at = MAX(site->joined_at, counter->joined_at);
        site->totals[i] = tally_total(&counter->tally);
        if (i == 0)
            site->ns = counter->tally.raw.enabled - counter->tally.carried.enabled;
    }

    if (site->gap_at != before.gap_at || site->joined_at != before.joined_at) {
        site->balance = (struct formula_balance){ 0 };
        for (unsigned i = 0; i < reckoning->recipe.formulas.count; i++) {
            site->figures[i]->zero = tally_total(&site->figures[i]->tally);
            site->figures[i]->gap_at = site->gap_at;
            site->figures[i]->joined_at = site->joined_at;
        }
    } else if (before.status > COUNTER_UNSUPPORTED) {
        for (unsigned i = 0; i < count; i++)
            interval->counts[i] += site->totals[i] - before.totals[i];
        interval->ns = MAX(interval->ns, site->ns - before.ns);
        /* Whether or not it has counted, since threads have their turns at different times. */
        interval->threads++;
    }
}

void reckoning_update(struct reckoning *reckoning, const struct place *place)
{
    const struct formulas *formulas = &reckoning->recipe.formulas;
    const uint64_t round = counters_round(reckoning->counters)->number;
    struct site *site = site_at(reckoning, place);

    if (!site || site->round == round)
        return;

    struct formula_interval interval = { 0 };
    struct site *keeper = site; /* of the core's figures, whichever thread was asked for */
    for (; site->round != round; site = site->next_thread) {
        site->round = round;
        gather(reckoning, site, &interval);
        for (unsigned i = 0; i < formulas->count; i++)
            site->figures[i]->status = site->status;
        keeper = site->place->index < keeper->place->index ? site : keeper;
    }

    uint64_t increments[FORMULA_LIMIT];
    formulas_apply(formulas, &interval, &keeper->balance, increments);
    for (unsigned i = 0; i < formulas->count; i++)
        tally_add_whole(&keeper->figures[i]->tally, increments[i]);
}

void reckoning_update_all(struct reckoning *reckoning)
{
    for_each_pointer(const struct site, site, reckoning->sites)
        if (site)
            reckoning_update(reckoning, site->place);
}

static bool has_whole_core(const struct reckoning *reckoning, bool *has_part)
{
    bool has_whole = false;

    for_each_pointer(const struct site, site, reckoning->sites)
        if (site)
            *(site->is_left_out ? has_part : &has_whole) = true;
    return has_whole;
}

enum event_state reckoning_state(const struct reckoning *reckoning, GString *reason)
{
    const struct series *worst = reckoning->events[0];
    enum event_state worst_state = EVENT_COUNTING;
    bool has_part = false;

    for (unsigned i = 0; i < reckoning->recipe.formulas.input_count; i++) {
        const enum event_state state = series_state(reckoning->events[i], NULL);

        if (worst_state == EVENT_COUNTING ? state != EVENT_COUNTING
                                          : source_state_of(state) > source_state_of(worst_state)) {
            worst = reckoning->events[i];
            worst_state = state;
        }
    }
    if (!has_whole_core(reckoning, &has_part) && has_part)
        return because(EVENT_UNSUPPORTED, reason,
                       "a core's threads count together, and [agent] cpus has no whole core");
    if (reason)
        series_state(worst, reason);
    if (recipe_is_by_core(&recipes[reckoning->recipe.row]) && reckoning->recipe.is_counted)
        reason_add(reason, "; a core's threads count together, so there is no value for one CPU%s",
                   has_part ? ", and cores with a thread that is not counted are left out" : "");
    return worst_state;
}
