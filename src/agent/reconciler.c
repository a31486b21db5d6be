#include "agent/reconciler.h"

#include "agent/saver.h"
#include "pmda/log.h"

#define START_BUDGET (200 * MILLISECOND)
#define DEAD_GROUP_DELAY (50 * MILLISECOND)
#define RETRY_DELAY (5 * SECOND)

struct reconciler {
    struct opener *opener;
    struct source_set *set;
    struct source_context *context;
    struct watch answers;
    struct timer ask;
    struct timer tend;
    struct saver *saver;
    uint32_t wanted;  /* enum plan_flag */
    bool plan_is_due; /* as soon as the opener is free */
    bool unreported;  /* the plan's outcome is yet to be logged */
    char *reported;
    uint64_t regroupings; /* that the sources have heard of */
};

/* Hotplug makes many plans with the same outcome, so only a change is logged. */
static void report(struct reconciler *reconciler)
{
    const struct source_set *set = reconciler->set;
    g_autoptr(GString) text = g_string_new(NULL);

    counters_begin_round(set->context.counters);
    for (unsigned id = 0; set->sources[id]; id++) {
        const struct source *source = set->sources[id];

        if (source != &status_source && !source->part.plan)
            continue;

        g_autoptr(GString) reason = g_string_new(NULL);
        /* That a mere preset is off is no news. */
        if (source->state(set->selves[id], reason) != SOURCE_OFF || source->part.section)
            g_string_append_printf(text, "%s%s: %s", text->len ? "\n" : "", source->name,
                                   reason->str);
    }
    reconciler->unreported = false;
    if (g_strcmp0(text->str, reconciler->reported) == 0)
        return;
    g_free(reconciler->reported);
    reconciler->reported = g_strdup(text->str);

    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    for (char **line = lines; *line; line++)
        log_line(LOG_INFO, "%s", *line);
}

static void on_tend(void *data)
{
    struct reconciler *reconciler = data;
    struct counters *counters = reconciler->context->counters;
    const struct opener *opener = reconciler->opener;
    uint64_t next = counters_tend(counters);

    if (counters_are_opening(counters) && !opener->asked)
        next = MIN(next, opener->quiet_until);
    loop_set_timer(reconciler->context->loop, &reconciler->tend, next);
    if (!counters_are_opening(counters) && reconciler->unreported)
        report(reconciler);
}

static void on_ask(void *data)
{
    ((struct reconciler *)data)->plan_is_due = true;
}

static void take_plan(struct reconciler *reconciler)
{
    struct source_set *set = reconciler->set;
    g_autoptr(GError) error = NULL;
    struct plan *plan = opener_receive_plan(reconciler->opener, &error);

    if (error || plan)
        g_clear_pointer(&set->plan_problem, g_free);
    if (plan) {
        source_set_adopt(set, plan);
        if (plan->retry_delay != NEVER)
            reconciler_want_plan(reconciler, PLAN_ALWAYS, plan->retry_delay);

        reconciler->unreported = true;
    }
    set->watch_problem = reconciler->opener->watch_problem;
    saver_start(reconciler->saver);
    if (error) {
        set->plan_problem = g_strconcat("cannot plan what to count: ", error->message, NULL);
        log_line(LOG_ERR, "%s", set->plan_problem);
        reconciler_want_plan(reconciler, PLAN_ALWAYS, RETRY_DELAY);
    }
}

static void take_helper(const struct reconciler *reconciler)
{
    const struct source_set *set = reconciler->set;
    g_autoptr(GError) error = NULL;
    const unsigned id = reconciler->opener->argument;
    const int socket = opener_receive_helper(reconciler->opener, &error);

    set->sources[id]->take_helper(set->selves[id], socket, error);
}

static void on_answer(void *data)
{
    struct reconciler *reconciler = data;

    if (reconciler->opener->asked == REQUEST_OPEN)
        opener_receive_group(reconciler->opener);
    else if (reconciler->opener->asked == REQUEST_HELPER)
        take_helper(reconciler);
    else
        take_plan(reconciler);
    /* At once, so that a storm of changes cannot keep any plan from being opened. */
    on_tend(reconciler);
    opener_drop_group(reconciler->opener);
}

struct reconciler *reconciler_new(struct opener *opener, struct source_set *set)
{
    struct reconciler *reconciler = g_new(struct reconciler, 1);

    *reconciler = (struct reconciler){
        .opener = opener,
        .set = set,
        .context = &set->context,
        .answers = { opener->socket, on_answer, reconciler },
        .ask = { on_ask, reconciler, NEVER },
        .tend = { on_tend, reconciler, NEVER },
        .saver = saver_new(&set->context),
    };
    loop_watch(set->context.loop, &reconciler->answers);
    return reconciler;
}

void reconciler_free(struct reconciler *reconciler)
{
    struct loop *loop = reconciler->context->loop;

    loop_unwatch(loop, &reconciler->answers);
    loop_set_timer(loop, &reconciler->ask, NEVER);
    loop_set_timer(loop, &reconciler->tend, NEVER);
    saver_free(reconciler->saver);
    g_free(reconciler->reported);
    g_free(reconciler);
}

void reconciler_start(struct reconciler *reconciler)
{
    const uint64_t deadline = clock_now() + START_BUDGET;

    opener_ask(reconciler->opener, REQUEST_PLAN, PLAN_READ_FILE | PLAN_ALWAYS);
    while (reconciler->opener->asked && clock_now() < deadline)
        loop_turn(reconciler->context->loop, deadline);
}

void reconciler_want_plan(struct reconciler *reconciler, uint32_t plan_flags, uint64_t delay)
{
    reconciler->wanted |= plan_flags;
    loop_set_timer(reconciler->context->loop, &reconciler->ask,
                   MIN(reconciler->ask.at, clock_now() + delay));
}

void reconciler_keep_quiet(struct reconciler *reconciler, uint64_t delay)
{
    reconciler->opener->quiet_until = clock_now() + delay;
    reconciler_want_plan(reconciler, PLAN_ALWAYS, delay);
}

static void ask_for_what_is_due(struct reconciler *reconciler)
{
    struct source_context *context = reconciler->context;
    struct opener *opener = reconciler->opener;

    for (unsigned id = 0; id < SOURCE_LIMIT; id++) {
        if (!context->wants_helper[id] && !reconciler->plan_is_due)
            continue;
        if (!opener_is_free(opener)) {
            if (!opener->asked)
                loop_set_timer(context->loop, &reconciler->tend,
                               MIN(reconciler->tend.at, opener->quiet_until));
            return;
        }
        if (context->wants_helper[id])
            opener_ask(opener, REQUEST_HELPER, id);
        context->wants_helper[id] = false;
    }
    if (!reconciler->plan_is_due || opener->asked)
        return;
    opener_ask(opener, REQUEST_PLAN, reconciler->wanted);
    loop_set_timer(context->loop, &reconciler->ask, NEVER);
    reconciler->wanted = 0;
    reconciler->plan_is_due = false;
}

void reconciler_follow_up(struct reconciler *reconciler)
{
    struct source_context *context = reconciler->context;
    const struct opener *opener = reconciler->opener;
    const struct round *round = counters_round(context->counters);

    /* A dead group must not bring forward the retry of a plan that has failed. */
    if (context->wants_plan ||
        (round->found_dead && !opener->asked && !reconciler->set->plan_problem))
        reconciler_want_plan(reconciler, PLAN_ALWAYS, context->wants_plan ? 0 : DEAD_GROUP_DELAY);
    context->wants_plan = false;
    if (round->regroupings != reconciler->regroupings)
        source_set_call(reconciler->set, regrouped);
    reconciler->regroupings = round->regroupings;
    /* Behind the timers that are due already, which a long pass would otherwise starve. */
    if (round->found_work)
        loop_set_timer(context->loop, &reconciler->tend, MIN(reconciler->tend.at, clock_now()));
    ask_for_what_is_due(reconciler);
    reconciler->set->asked_at = opener->asked ? opener->asked_at : NEVER;
}
