#include "agent/upkeep.h"

#include "agent/log.h"
#include "util/each.h"

#include <poll.h>

#define START_BUDGET (2 * SECOND) /* pmcd gives up on a request after five */
#define SLICE (20 * MILLISECOND)
#define DEAD_GROUP_DELAY (50 * MILLISECOND)
#define RETRY_DELAY (5 * SECOND)

struct upkeep {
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
static void report(struct upkeep *upkeep)
{
    struct agent *agent = upkeep->agent;
    const struct sampling_plan *sampling = &counters_plan(agent->counters)->sampling;
    g_autoptr(GString) text = g_string_new(NULL);

    for (enum source_id id = SOURCE_CONFIG; id <= SOURCE_BANDWIDTH; id++) {
        g_string_append_printf(text, "%s%s: ", text->len ? "\n" : "", sources[id]->name);
        sources[id]->state(agent->selves[id], text);
    }
    if (sampling->state != SOURCE_OFF)
        g_string_append_printf(text, "\nsampling: %s", sampling->reason);
    upkeep->unreported = false;
    if (g_strcmp0(text->str, upkeep->reported) == 0)
        return;
    g_free(upkeep->reported);
    upkeep->reported = g_strdup(text->str);

    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    for (char **line = lines; *line; line++)
        log_line(LOG_INFO, "%s", *line);
}

static void tend_for(struct upkeep *upkeep, uint64_t budget)
{
    struct agent *agent = upkeep->agent;

    if (upkeep->asked)
        return;

    const uint64_t next = counters_tend(agent->counters, budget);
    loop_set_timer(agent->loop, &upkeep->tend, next);
    if (next && upkeep->unreported) {
        counters_begin_round(agent->counters);
        report(upkeep);
    }
    upkeep_follow_up(upkeep);
}

static void on_tend(void *data)
{
    tend_for(data, SLICE);
}

static void on_ask(void *data)
{
    struct upkeep *upkeep = data;

    if (upkeep->asked)
        return;
    opener_request_plan(upkeep->agent->opener, upkeep->wanted);
    upkeep->wanted = 0;
    upkeep->asked = true;
}

static void on_answer(void *data)
{
    struct upkeep *upkeep = data;
    struct agent *agent = upkeep->agent;
    g_autoptr(GError) error = NULL;
    struct plan *plan = opener_receive_plan(agent->opener, &error);

    upkeep->asked = false;
    if (error)
        log_line(LOG_ERR, "%s", error->message);
    if (error || plan) {
        g_free(upkeep->problem);
        upkeep->problem = error ? g_strdup(error->message) : NULL;
    }
    if (agent->opener->lost) {
        loop_quit(agent->loop, EXIT_FAILURE);
        return;
    }
    if (plan) {
        agent_adopt(agent, plan);
        upkeep->unreported = true;
    }
    /* What was wanted meanwhile may have found its timer spent. */
    if (upkeep->wanted && upkeep->ask.at == NEVER)
        loop_set_timer(agent->loop, &upkeep->ask, 0);
    if (error)
        upkeep_want_plan(upkeep, PLAN_ALWAYS, RETRY_DELAY);
    loop_set_timer(agent->loop, &upkeep->tend, 0);
}

struct upkeep *upkeep_new(struct agent *agent)
{
    struct upkeep *upkeep = g_new(struct upkeep, 1);

    *upkeep = (struct upkeep){
        .agent = agent,
        .opener = { agent->opener->socket, on_answer, upkeep },
        .ask = { on_ask, upkeep, NEVER },
        .tend = { on_tend, upkeep, NEVER },
    };
    loop_watch(agent->loop, &upkeep->opener);
    return upkeep;
}

void upkeep_free(struct upkeep *upkeep)
{
    struct loop *loop = upkeep->agent->loop;

    loop_unwatch(loop, &upkeep->opener);
    loop_set_timer(loop, &upkeep->ask, NEVER);
    loop_set_timer(loop, &upkeep->tend, NEVER);
    g_free(upkeep->reported);
    g_free(upkeep->problem);
    g_free(upkeep);
}

const char *upkeep_problem(const struct upkeep *upkeep)
{
    return upkeep->problem;
}

void upkeep_start(struct upkeep *upkeep)
{
    const uint64_t deadline = clock_now() + START_BUDGET;
    struct pollfd answer = { .fd = upkeep->opener.fd, .events = POLLIN };

    upkeep->wanted = PLAN_READ_FILE | PLAN_ALWAYS;
    on_ask(upkeep);
    if (poll(&answer, 1, START_BUDGET / MILLISECOND) != 1)
        return;
    on_answer(upkeep);

    const uint64_t now = clock_now();
    if (now < deadline)
        tend_for(upkeep, deadline - now);
}

void upkeep_open_now(struct upkeep *upkeep)
{
    tend_for(upkeep, START_BUDGET);
}

void upkeep_want_plan(struct upkeep *upkeep, uint32_t plan_flags, uint64_t delay)
{
    upkeep->wanted |= plan_flags;
    loop_set_timer(upkeep->agent->loop, &upkeep->ask, MIN(upkeep->ask.at, clock_now() + delay));
}

void upkeep_follow_up(struct upkeep *upkeep)
{
    const struct agent *agent = upkeep->agent;

    if (upkeep->asked)
        return;
    if (counters_need_new_plan(agent->counters) && !(upkeep->wanted & PLAN_ALWAYS))
        upkeep_want_plan(upkeep, PLAN_ALWAYS, DEAD_GROUP_DELAY);
    if (counters_need_tending(agent->counters))
        loop_set_timer(agent->loop, &upkeep->tend, 0);
}
