#include "pmda/source_set.h"
#include "util/each.h"

#define QUOTED_LIMIT 10
#define OPENER_PATIENCE (5 * SECOND)

enum status_answer { ANSWER_STATE, ANSWER_REASON, ANSWER_MISSED };

static int fetch_source(void *subject, unsigned answer, unsigned instance, struct value *value)
{
    const struct source_set *set = subject;
    const struct source *source = set->sources[instance];

    if (set->context.plan->is_placeholder)
        return PMDA_FETCH_NOVALUES;

    GString *reason = answer == ANSWER_REASON ? g_string_new(NULL) : NULL;
    const enum source_state state = source->state(set->selves[instance], reason);
    const struct gaps *gaps = &set->context.gaps[instance];
    if (set->context.plan->parts[instance].is_borrowed && state == SOURCE_WORKING)
        reason_add(reason, "; only while a command borrows it");
    if (reason)
        return value_from_text(reason, value);
    if (answer == ANSWER_MISSED)
        value->atom.ull = gaps->missed;
    else
        *value = value_from_state(state, state == SOURCE_WORKING ? SOURCE_RESUMED : 0, gaps);
    return PMDA_FETCH_STATIC;
}

static int fetch_multiplexed(void *subject, unsigned unused, unsigned instance, struct value *value)
{
    const struct source_context *context = &((const struct source_set *)subject)->context;

    (void)unused;
    for_each_pointer(const struct planned_event, event, context->plan->events)
        if (event->source == instance && !value->atom.ul)
            value->atom.ul = series_takes_turns(counters_series(context->counters, event->name));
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

static void describe_doings(const struct source_context *context, GString *reason)
{
    if (context->plan->spared_cpus) {
        g_string_append(reason, "; ");
        plan_describe_spared(context->plan, reason);
    }
    if (context->pause)
        g_string_append_printf(reason, "; %s", context->why_paused);
    if (counters_are_opening(context->counters))
        g_string_append(reason, "; counters are being opened");
}

static enum source_state config_state(void *self, GString *reason)
{
    const struct source_set *set = self;
    const struct plan *plan = set->context.plan;
    g_autoptr(GPtrArray) complaints = plan_complaints(plan);
    g_autofree char *unwatched =
        set->watch_problem ? g_strconcat(set->watch_problem, ", so send SIGHUP after an edit", NULL)
                           : NULL;
    const bool is_silent = set->asked_at != NEVER && clock_now() > set->asked_at + OPENER_PATIENCE;
    const char *const troubles[] = {
        set->uevent_problem,
        unwatched,
        identifiers_problem(set->context.identifiers),
        set->plan_problem,
        is_silent ? "the opener process does not answer, so changes wait" : NULL,
    };

    for (size_t i = 0; i < G_N_ELEMENTS(troubles); i++)
        if (troubles[i])
            g_ptr_array_insert(complaints, 0, (char *)troubles[i]);
    if (reason) {
        describe_config(plan, complaints, reason);
        describe_doings(&set->context, reason);
    }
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
    { 3, "source.multiplexed", KIND_STATE, DOMAIN_SOURCE, fetch_multiplexed, 0,
      "Whether each source's counters take turns",
      "1 if any of them shares the hardware with others, so that its values are estimates.\n"
      "A cgroup's counts are estimates if those of the event's own source are." },
    { 0 },
};

static void add_numbered(struct domains *domains, unsigned domain, const char *word, int number,
                         const struct label *labels)
{
    g_autofree char *name = g_strdup_printf("%s%d", word, number);

    domain_add(domains, domain, (unsigned)number, name, labels, NULL);
}

static void list_machine(void *self)
{
    struct source_set *set = self;
    struct domains *domains = &set->domains;
    const struct topology *topology = set->context.plan->topology;

    domain_empty(domains, DOMAIN_CPU);
    domain_empty(domains, DOMAIN_NODE);
    domain_empty(domains, DOMAIN_PACKAGE);
    for_each_item(const struct cpu, cpu, topology->cpus) {
        add_numbered(domains, DOMAIN_CPU, "cpu", (int)cpu->id,
                     PLACE_LABELS((int)cpu->id, cpu->node, cpu->package, NULL));
        if (cpu->package != NOWHERE)
            add_numbered(domains, DOMAIN_PACKAGE, "package", cpu->package,
                         PLACE_LABELS(NOWHERE, NOWHERE, cpu->package, NULL));
    }
    for_each_item(const int, node, topology->nodes)
        add_numbered(domains, DOMAIN_NODE, "node", *node,
                     PLACE_LABELS(NOWHERE, *node, topology_package_of_node(topology, *node), NULL));
}

static const struct domain_type domain_types[] = {
    { DOMAIN_CPU, "CPUs" },
    { DOMAIN_NODE, "NUMA nodes" },
    { DOMAIN_PACKAGE, "Processor packages" },
    { DOMAIN_SOURCE, "Sources of metrics" },
    { 0 },
};

const struct source status_source = {
    .name = "config",
    .domains = domain_types,
    .metrics = metrics,
    .replan = list_machine,
    .state = config_state,
};
