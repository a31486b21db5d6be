#include "agent/reconciler.h"

#include "pmda/log.h"
#include "util/deadline.h"

#define START_BUDGET (2 * SECOND) /* pmcd gives up on a request after five */
#define SLICE (20 * MILLISECOND)
#define DEAD_GROUP_DELAY (50 * MILLISECOND)
#define RETRY_DELAY (5 * SECOND)

struct reconciler {
    struct opener *opener;
    struct source_set *set;
    struct source_context *context;
    struct watch answers;
    struct timer ask;
    struct timer tend;
    uint32_t wanted;         /* enum plan_flag */
    enum request_kind asked; /* while its answer is outstanding, nothing else may be asked */
    unsigned helped;         /* the source of the latest REQUEST_HELPER */
    bool unreported;         /* the plan's outcome is yet to be logged */
    char *reported;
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
        g_string_append_printf(text, "%s%s: ", text->len ? "\n" : "", source->name);
        source->state(set->selves[id], text);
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

static void tend_for(struct reconciler *reconciler, uint64_t budget)
{
    if (reconciler->asked)
        return;

    const uint64_t next = counters_tend(reconciler->context->counters, budget);
    loop_set_timer(reconciler->context->loop, &reconciler->tend, next);
    if (next && reconciler->unreported)
        report(reconciler);
}

static void on_tend(void *data)
{
    tend_for(data, SLICE);
}

static void ask(struct reconciler *reconciler, enum request_kind kind, uint32_t argument)
{
    opener_ask(reconciler->opener, kind, argument);
    reconciler->asked = kind;
}

static void on_ask(void *data)
{
    struct reconciler *reconciler = data;

    if (reconciler->asked)
        return;
    ask(reconciler, REQUEST_PLAN, reconciler->wanted);
    reconciler->wanted = 0;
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
        /* Before any client can learn of a new identifier. */
        identifiers_save(set->context.identifiers);
        reconciler->unreported = true;
    }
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
    const int socket = opener_receive_helper(reconciler->opener, &error);

    set->sources[reconciler->helped]->take_helper(set->selves[reconciler->helped], socket, error);
}

static void on_answer(void *data)
{
    struct reconciler *reconciler = data;
    struct loop *loop = reconciler->context->loop;

    /* What was wanted meanwhile may have found its timer spent. */
    if (reconciler->wanted && reconciler->ask.at == NEVER)
        loop_set_timer(loop, &reconciler->ask, 0);
    if (reconciler->asked == REQUEST_HELPER)
        take_helper(reconciler);
    else
        take_plan(reconciler);
    reconciler->asked = REQUEST_NONE;
    loop_set_timer(loop, &reconciler->tend, 0);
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
    g_free(reconciler->reported);
    g_free(reconciler);
}

void reconciler_start(struct reconciler *reconciler)
{
    const uint64_t deadline = clock_now() + START_BUDGET;

    ask(reconciler, REQUEST_PLAN, PLAN_READ_FILE | PLAN_ALWAYS);
    if (!readable_by(reconciler->answers.fd, deadline))
        return;
    on_answer(reconciler);

    const uint64_t now = clock_now();
    if (now < deadline)
        tend_for(reconciler, deadline - now);
}

void reconciler_want_plan(struct reconciler *reconciler, uint32_t plan_flags, uint64_t delay)
{
    reconciler->wanted |= plan_flags;
    loop_set_timer(reconciler->context->loop, &reconciler->ask,
                   MIN(reconciler->ask.at, clock_now() + delay));
}

void reconciler_follow_up(struct reconciler *reconciler)
{
    struct source_context *context = reconciler->context;
    const struct round *round = counters_round(context->counters);

    if (reconciler->asked)
        return;
    /* A dead group must not bring forward the retry of a plan that has failed. */
    if (context->wants_plan || (round->found_dead && !(reconciler->wanted & PLAN_ALWAYS)))
        reconciler_want_plan(reconciler, PLAN_ALWAYS, context->wants_plan ? 0 : DEAD_GROUP_DELAY);
    context->wants_plan = false;
    if (round->found_work)
        loop_set_timer(context->loop, &reconciler->tend, 0);
    for (unsigned id = 0; id < SOURCE_LIMIT && !reconciler->asked; id++) {
        if (context->wants_helper[id])
            ask(reconciler, REQUEST_HELPER, reconciler->helped = id);
        context->wants_helper[id] = false;
    }
}
