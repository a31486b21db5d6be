/* hwperf.source.*, and the state of the configuration. */
#include "agent/agent.h"
#include "util/each.h"

#define QUOTED_LIMIT 10

static int fetch_source(void *subject, unsigned wants_reason, unsigned instance, pmAtomValue *value)
{
    struct agent *agent = subject;

    if (counters_plan(agent->counters)->is_placeholder)
        return PMDA_FETCH_NOVALUES;

    GString *reason = wants_reason ? g_string_new(NULL) : NULL;
    value->ul = sources[instance]->state(agent->selves[instance], reason);
    return reason ? value_from_text(reason, value) : PMDA_FETCH_STATIC;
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
    if (reason)
        describe_config(plan, complaints, reason);
    return complaints->len ? SOURCE_FAILING : SOURCE_WORKING;
}

static const struct metric metrics[] = {
    { 0, "source.state", KIND_STATE, DOMAIN_SOURCE, fetch_source, false,
      "Whether each source of metrics works",
      "0 working, 1 not on this machine, 2 switched off, 3 failing.\n"
      "Record it beside the source's metrics: replay interpolates across missing values." },
    { 1, "source.reason", KIND_TEXT, DOMAIN_SOURCE, fetch_source, true,
      "Why each source is in its state",
      "What the source is doing, or what is wrong with it and how to fix that." },
    { 0 },
};

const struct source config_source = { .name = "config", .metrics = metrics, .state = config_state };
