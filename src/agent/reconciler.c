#include "agent/reconciler.h"

#include "pmda/log.h"
#include "util/each.h"

#include <poll.h>

#define START_BUDGET (2 * SECOND) /* pmcd gives up on a request after five */
#define SLICE (20 * MILLISECOND)
#define DEAD_GROUP_DELAY (50 * MILLISECOND)
#define RETRY_DELAY (5 * SECOND)

struct reconciler {
    struct agent *agent;
    struct watch opener;
    struct timer ask;
    struct timer tend;
    uint32_t wanted; /* enum plan_flag */
    bool asked;      /* an answer is outstanding, so nothing may be opened */
    bool unreported; /* the plan's outcome is yet to be logged */
    char *reported;
    char *problem; /* why the latest plan did not come, or NULL */
};

/* Hotplug makes many plans with the same outcome, so only a change is logged. */
static void report(struct reconciler *reconciler)
{
    struct agent *agent = reconciler->agent;
    const struct sampling_plan *sampling = &counters_plan(agent->counters)->sampling;
    g_autoptr(GString) text = g_string_new(NULL);

    for (enum source_id id = SOURCE_CONFIG; id <= SOURCE_BANDWIDTH; id++) {
        g_string_append_printf(text, "%s%s: ", text->len ? "\n" : "", sources[id]->name);
        sources[id]->state(agent->selves[id], text);
    }
    if (sampling->state != SOURCE_OFF)
        g_string_append_printf(text, "\nsampling: %s", sampling->reason);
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
    struct agent *agent = reconciler->agent;

    if (reconciler->asked)
        return;

    const uint64_t next = counters_tend(agent->counters, budget);
    loop_set_timer(agent->loop, &reconciler->tend, next);
    if (next && reconciler->unreported) {
        counters_begin_round(agent->counters);
        report(reconciler);
    }
    reconciler_follow_up(reconciler);
}

static void on_tend(void *data)
{
    tend_for(data, SLICE);
}

static void on_ask(void *data)
{
    struct reconciler *reconciler = data;

    if (reconciler->asked)
        return;
    opener_request_plan(reconciler->agent->opener, reconciler->wanted);
    reconciler->wanted = 0;
    reconciler->asked = true;
}

static void on_answer(void *data)
{
    struct reconciler *reconciler = data;
    struct agent *agent = reconciler->agent;
    g_autoptr(GError) error = NULL;
    struct plan *plan = opener_receive_plan(agent->opener, &error);

    reconciler->asked = false;
    if (error)
        log_line(LOG_ERR, "%s", error->message);
    if (error || plan) {
        g_free(reconciler->problem);
        reconciler->problem = error ? g_strdup(error->message) : NULL;
    }
    if (agent->opener->lost) {
        loop_quit(agent->loop, EXIT_FAILURE);
        return;
    }
    if (plan) {
        agent_adopt(agent, plan);
        reconciler->unreported = true;
    }
    /* What was wanted meanwhile may have found its timer spent. */
    if (reconciler->wanted && reconciler->ask.at == NEVER)
        loop_set_timer(agent->loop, &reconciler->ask, 0);
    if (error)
        reconciler_want_plan(reconciler, PLAN_ALWAYS, RETRY_DELAY);
    loop_set_timer(agent->loop, &reconciler->tend, 0);
}

struct reconciler *reconciler_new(struct agent *agent)
{
    struct reconciler *reconciler = g_new(struct reconciler, 1);

    *reconciler = (struct reconciler){
        .agent = agent,
        .opener = { agent->opener->socket, on_answer, reconciler },
        .ask = { on_ask, reconciler, NEVER },
        .tend = { on_tend, reconciler, NEVER },
    };
    loop_watch(agent->loop, &reconciler->opener);
    return reconciler;
}

void reconciler_free(struct reconciler *reconciler)
{
    struct loop *loop = reconciler->agent->loop;

    loop_unwatch(loop, &reconciler->opener);
    loop_set_timer(loop, &reconciler->ask, NEVER);
    loop_set_timer(loop, &reconciler->tend, NEVER);
    g_free(reconciler->reported);
    g_free(reconciler->problem);
    g_free(reconciler);
}

const char *reconciler_problem(const struct reconciler *reconciler)
{
    return reconciler->problem;
}

void reconciler_start(struct reconciler *reconciler)
{
    const uint64_t deadline = clock_now() + START_BUDGET;
    struct pollfd answer = { .fd = reconciler->opener.fd, .events = POLLIN };

    reconciler->wanted = PLAN_READ_FILE | PLAN_ALWAYS;
    on_ask(reconciler);
    if (poll(&answer, 1, START_BUDGET / MILLISECOND) != 1)
        return;
    on_answer(reconciler);

    const uint64_t now = clock_now();
    if (now < deadline)
        tend_for(reconciler, deadline - now);
}

void reconciler_open_now(struct reconciler *reconciler)
{
    tend_for(reconciler, START_BUDGET);
}

void reconciler_want_plan(struct reconciler *reconciler, uint32_t plan_flags, uint64_t delay)
{
    reconciler->wanted |= plan_flags;
    loop_set_timer(reconciler->agent->loop, &reconciler->ask,
                   MIN(reconciler->ask.at, clock_now() + delay));
}

void reconciler_follow_up(struct reconciler *reconciler)
{
    const struct agent *agent = reconciler->agent;

    if (reconciler->asked)
        return;
    if (counters_need_new_plan(agent->counters) && !(reconciler->wanted & PLAN_ALWAYS))
        reconciler_want_plan(reconciler, PLAN_ALWAYS, DEAD_GROUP_DELAY);
    if (counters_need_tending(agent->counters))
        loop_set_timer(agent->loop, &reconciler->tend, 0);
}
