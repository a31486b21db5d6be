/* hwperf.source.*, and the state of the configuration. */
#include "agent/agent.h"
#include "agent/reconciler.h"
#include "util/each.h"

#define QUOTED_LIMIT 10

enum answer { ANSWER_STATE, ANSWER_REASON, ANSWER_MISSED };

static int fetch_source(void *subject, unsigned answer, unsigned instance, struct value *value)
{
    static const struct gaps none;
    struct agent *agent = subject;
    const struct source *source = sources[instance];

    if (counters_plan(agent->counters)->is_placeholder)
        return PMDA_FETCH_NOVALUES;

    GString *reason = answer == ANSWER_REASON ? g_string_new(NULL) : NULL;
    const enum source_state state = source->state(agent->selves[instance], reason);
    const struct gaps *gaps = source->gaps ? source->gaps(agent->selves[instance]) : &none;
    if (reason)
        return value_from_text(reason, value);
    if (answer == ANSWER_MISSED)
        value->atom.ull = gaps->missed;
    else
        *value = value_from_state(state, state == SOURCE_WORKING ? SOURCE_RESUMED : 0, gaps);
    return PMDA_FETCH_STATIC;
}

static void describe_config(const struct plan *plan, const GPtrArray *complaints, GString *reason)
{
    if (!complaints->len)
        g_string_append_printf(reason, plan->config_found ? "using %s" : "no %s, so the defaults",
                               plan->config_path);
    for (unsigned i = 0; i < MIN(complaints->len, QUOTED_LIMIT); i++)
        g_string_append_printf(reason, "%s%s", i ? "; " : "", (const char *)complaints->pdata[i]);
    if (complaints->len > QUOTED_LIMIT)
        g_string_append(reason, "; 'hwperf check' shows more");
    if (plan->config_is_stale)
        g_string_append(reason, "; the last good configuration stays in force");
}

static enum source_state config_state(void *self, GString *reason)
{
    const struct agent *agent = self;
    const struct plan *plan = counters_plan(agent->counters);
    const char *unsaved = identifiers_problem(agent->identifiers);
    g_autoptr(GPtrArray) complaints = plan_complaints(plan);

    if (unsaved)
        g_ptr_array_insert(complaints, 0, (char *)unsaved);
    if (reconciler_problem(agent->reconciler))
        g_ptr_array_insert(complaints, 0, (char *)reconciler_problem(agent->reconciler));
    if (reason)
        describe_config(plan, complaints, reason);
    return complaints->len ? SOURCE_FAILING : SOURCE_WORKING;
}

static const struct metric metrics[] = {
    { 0, "source.state", KIND_STATE, DOMAIN_SOURCE, fetch_source, ANSWER_STATE,
      "Whether each source of metrics works",
      "0 working, 1 not on this machine, 2 switched off, 3 failing, 4 resumed: working, but there\n"
      "has been a gap since this client's last fetch." },
    { 1, "source.reason", KIND_TEXT, DOMAIN_SOURCE, fetch_source, ANSWER_REASON,
      "Why each source is in its state",
      "What the source is doing, or what is wrong with it and how to fix that." },
    { 2, "source.missed", KIND_COUNTER(UNITS_NANOSECONDS), DOMAIN_SOURCE, fetch_source,
      ANSWER_MISSED, "Time that each source has spent in gaps",
      "A gap is time that some counter of the source neither counted nor can estimate. That\n"
      "counter then starts again from zero. This one never does." },
    { 0 },
};

const struct source config_source = { .name = "config", .metrics = metrics, .state = config_state };
