/* The metrics of each event NAME: hwperf.percpu.NAME and its kin, and hwperf.event.*. */
#include "agent/agent.h"
#include "agent/reconciler.h"
#include "plan/builtins.h"
#include "sources/events/summary.h"
#include "util/each.h"

/* A family's clusters follow one another from here, and hold an item for every identifier. */
#define FIRST_FAMILY_CLUSTER 1024
#define ITEM_BITS 10

enum family {
    FAMILY_PERCPU,
    FAMILY_PERUNIT,
    FAMILY_PERNODE,
    FAMILY_PERPACKAGE,
    FAMILY_ALL,
    FAMILY_RAW,
    FAMILY_ENABLED,
    FAMILY_RUNNING,
};

struct named {
    struct agent *agent;
    struct series *series;
    const struct places *places;
    char *name;
    char *about;
    struct shape shape;
};

struct event_metrics {
    struct agent *agent;
    GHashTable *named; /* by NAME; the registry points at these */
};

/* For a fetch of its values, which is what a dormant event waits for. */
static struct series *awake(const struct named *named)
{
    if (G_UNLIKELY(series_is_dormant(named->series))) {
        counters_demand(named->agent->counters, named->name);
        reconciler_open_now(named->agent->reconciler);
    }
    return named->series;
}

static const struct place *place_of(const struct named *named, unsigned instance)
{
    return named->shape.scope == SCOPE_CPU
               ? places_cpu(named->places, instance)
               : domain_subject(&named->agent->domains, DOMAIN_UNIT, instance);
}

static int give(const struct named *named, bool known, const struct amount *amount,
                struct value *value)
{
    if (named->shape.gauge)
        value->atom.d = amount->level;
    else
        value->atom.ull = amount->count;
    value->restarted_at = amount->restarted_at;
    return known;
}

static int fetch_one(void *subject, unsigned family, unsigned instance, struct value *value)
{
    const struct named *named = subject;
    const struct series *series = awake(named);
    struct amount amount;

    (void)family;
    return give(named, series_value(series, place_of(named, instance), &amount), &amount, value);
}

static int fetch_sum(void *subject, unsigned level, unsigned instance, struct value *value)
{
    const struct named *named = subject;
    struct amount amount;

    return give(named, series_sum(awake(named), named->places, level, instance, &amount), &amount,
                value);
}

static int fetch_uncorrected(void *subject, unsigned family, unsigned instance, struct value *value)
{
    const struct named *named = subject;
    const struct series *series = awake(named);
    const struct counter *counter = series_counter(series, place_of(named, instance));

    if (!counter || !counter->group)
        return PMDA_FETCH_NOVALUES;
    value->atom.ull = family == FAMILY_RAW       ? counter->tally.raw.count - counter->raw_zero
                      : family == FAMILY_ENABLED ? counter->tally.raw.enabled
                                                 : counter->tally.raw.running;
    value->restarted_at = family == FAMILY_RAW ? counter_restarted_at(counter) : 0;
    /* The clocks of a starved counter are known, and are what shows it to be starved. */
    return family != FAMILY_RAW || counter->status == COUNTER_COUNTING;
}

#define CORRECTED                                                                                  \
    "Corrected for multiplexing, and scaled as the kernel says. There is no value while\n"         \
    "the event is not counting; hwperf.event.reason says why. After a gap it starts again\n"       \
    "from zero."
#define WHOLE                                                                                      \
    "A sum has a value only while all its members count, and keeps what departed members\n"        \
    "contributed. After a gap in any member it starts again from zero."

/* A kind or domain that is left out here is the event's own. */
static const struct metric families[] = {
    { FAMILY_PERCPU, "percpu", { 0 }, DOMAIN_CPU, fetch_one, 0, "on each CPU", CORRECTED },
    { FAMILY_PERUNIT,
      "perunit",
      { 0 },
      DOMAIN_UNIT,
      fetch_one,
      0,
      "in each uncore unit",
      CORRECTED },
    { FAMILY_PERNODE,
      "pernode",
      { 0 },
      DOMAIN_NODE,
      fetch_sum,
      LEVEL_NODE,
      "summed over each NUMA node",
      WHOLE " An uncore event has values only where each unit's node is known." },
    { FAMILY_PERPACKAGE,
      "perpackage",
      { 0 },
      DOMAIN_PACKAGE,
      fetch_sum,
      LEVEL_PACKAGE,
      "summed over each package",
      WHOLE },
    { FAMILY_ALL,
      "all",
      { 0 },
      DOMAIN_NONE,
      fetch_sum,
      LEVEL_MACHINE,
      "summed over the machine",
      WHOLE },
    { FAMILY_RAW, "multiplex.raw", KIND_COUNTER(UNITS_COUNT), DOMAIN_NONE, fetch_uncorrected,
      FAMILY_RAW, "uncorrected and unscaled",
      "What the counter saw while it was on the hardware, for each CPU or uncore unit." },
    { FAMILY_ENABLED, "multiplex.enabled", KIND_COUNTER(UNITS_NANOSECONDS), DOMAIN_NONE,
      fetch_uncorrected, FAMILY_ENABLED, "time enabled",
      "How long the counter has wanted to count, gaps included, for each CPU or uncore unit." },
    { FAMILY_RUNNING, "multiplex.running", KIND_COUNTER(UNITS_NANOSECONDS), DOMAIN_NONE,
      fetch_uncorrected, FAMILY_RUNNING, "time running",
      "How long the counter has been on the hardware, for each CPU or uncore unit. Where this\n"
      "rises more slowly than multiplex.enabled, the event's value is an estimate." },
    { 0 },
};

static struct metric_kind kind_of(struct shape shape)
{
    static const pmUnits units[] = {
        [UNIT_COUNT] = UNITS_COUNT,
        [UNIT_BYTES] = UNITS_BYTES,
        [UNIT_NANOSECONDS] = UNITS_NANOSECONDS,
        [UNIT_MICROJOULES] = UNITS_COUNT, /* PCP 6 has no unit of energy */
    };

    return shape.gauge ? (struct metric_kind){ PM_TYPE_DOUBLE, PM_SEM_INSTANT, units[shape.unit] }
                       : (struct metric_kind){ PM_TYPE_U64, PM_SEM_COUNTER, units[shape.unit] };
}

static void register_families(struct named *named, unsigned id)
{
    const enum domain_id own = named->shape.scope == SCOPE_CPU ? DOMAIN_CPU : DOMAIN_UNIT;

    for (const struct metric *family = families; family->name; family++) {
        const bool multiplex = family->fetch == fetch_uncorrected;
        const unsigned number = family->item << IDENTIFIER_BITS | id;

        if (multiplex ? named->shape.gauge : family->fetch == fetch_one && family->domain != own)
            continue;
        registry_add(named->agent->registry, FIRST_FAMILY_CLUSTER + (number >> ITEM_BITS),
                     number % (1U << ITEM_BITS), multiplex ? family->kind : kind_of(named->shape),
                     multiplex ? own : family->domain,
                     (struct entry){ family, named, named->name, named->about, NULL });
    }
}

static void named_free(void *data)
{
    struct named *named = data;

    g_free(named->name);
    g_free(named->about);
    g_free(named);
}

static struct named *named_for(struct event_metrics *self, const char *name)
{
    struct named *named = g_hash_table_lookup(self->named, name);

    if (!named) {
        named = g_new(struct named, 1);
        *named = (struct named){ .agent = self->agent,
                                 .series = counters_series(self->agent->counters, name),
                                 .places = counters_places(self->agent->counters),
                                 .name = g_strdup(name) };
        g_hash_table_insert(self->named, named->name, named);
    }
    return named;
}

static void replan(void *data)
{
    struct event_metrics *self = data;
    struct agent *agent = self->agent;

    domain_empty(&agent->domains, DOMAIN_EVENT);
    for_each_pointer(const struct identity, identity, identifiers_events(agent->identifiers)) {
        const struct builtin_event *builtin = builtin_event_named(identity->name);
        struct named *named = named_for(self, identity->name);

        domain_add(&agent->domains, DOMAIN_EVENT, identity->id, identity->name, NO_LABELS, named);
        if (!identity->has_shape || named->about)
            continue;
        named->shape = identity->shape;
        named->about = builtin ? g_strdup(builtin->summary)
                       : named->shape.unit == UNIT_MICROJOULES
                           ? g_strdup_printf("The event %s in microjoules", named->name)
                           : g_strdup_printf("The event %s", named->name);
        register_families(named, identity->id);
    }
}

static const struct named *named_at(const struct event_metrics *self, unsigned instance)
{
    return domain_subject(&self->agent->domains, DOMAIN_EVENT, instance);
}

static enum event_state state_of(const struct named *named, GString *reason)
{
    const struct builtin_event *builtin = builtin_event_named(named->name);

    if (counters_plan(named->agent->counters)->is_placeholder) {
        if (reason)
            g_string_append(reason, "the agent is still looking at the machine");
        return EVENT_STARTING;
    }

    const enum event_state state = series_state(named->series, reason);
    if (reason && builtin && state == EVENT_REMOVED)
        g_string_append_printf(reason, "; add '%s' to [agent] presets",
                               preset_name(builtin->preset));
    return state;
}

static int fetch_state(void *self, unsigned wants_reason, unsigned instance, struct value *value)
{
    const struct named *named = named_at(self, instance);
    GString *reason = wants_reason ? g_string_new(NULL) : NULL;
    const enum event_state state = state_of(named, reason);

    if (reason)
        return value_from_text(reason, value);
    *value =
        value_from_state(state, state == EVENT_COUNTING ? EVENT_RESUMED : 0, &named->series->gaps);
    return PMDA_FETCH_STATIC;
}

static int fetch_missed(void *self, unsigned unused, unsigned instance, struct value *value)
{
    const struct series *series = named_at(self, instance)->series;

    (void)unused;
    series_state(series, NULL);
    value->atom.ull = series->gaps.missed;
    return PMDA_FETCH_STATIC;
}

static int fetch_spec(void *self, unsigned unused, unsigned instance, struct value *value)
{
    const struct planned_event *event = named_at(self, instance)->series->event;

    (void)unused;
    value->atom.cp = event ? event->spec : NULL;
    return event != NULL;
}

static const struct metric metrics[] = {
    { 0, "event.state", KIND_STATE, DOMAIN_EVENT, fetch_state, false,
      "Whether each event is counting",
      "0 counting, 1 unsupported here, 2 invalid, 3 failed to open, 4 starved, 5 paused,\n"
      "6 removed, 7 starting, 8 resumed: counting, but there has been a gap since this client's\n"
      "last fetch. An event has the state of its worst CPU or unit." },
    { 1, "event.reason", KIND_TEXT, DOMAIN_EVENT, fetch_state, true,
      "Why each event is in its state",
      "Where the event is counting, or what is wrong with it and how to fix that." },
    { 2, "event.spec", KIND_TEXT, DOMAIN_EVENT, fetch_spec, 0, "What each event NAME stands for",
      "The SPEC that the configuration or a preset gives it." },
    { 3, "event.missed", KIND_COUNTER(UNITS_NANOSECONDS), DOMAIN_EVENT, fetch_missed, 0,
      "Time that each event has spent in gaps",
      "A gap is time that was neither counted nor can be estimated, on any of the event's CPUs or\n"
      "units: a pause, starvation or a failure. The event's counters then start again from zero.\n"
      "This one never does." },
    { 0 },
};

static void *open_source(struct agent *agent)
{
    struct event_metrics *self = g_new(struct event_metrics, 1);

    self->agent = agent;
    self->named = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, named_free);
    return self;
}

static enum source_state state(void *data, GString *reason)
{
    const struct event_metrics *self = data;

    return counters_summary(self->agent->counters, reason);
}

static const struct gaps *gaps(void *data)
{
    const struct event_metrics *self = data;

    return counters_named_gaps(self->agent->counters);
}

static void close_source(void *data)
{
    struct event_metrics *self = data;

    g_hash_table_unref(self->named);
    g_free(self);
}

const struct source counters_source = {
    .name = "counters",
    .metrics = metrics,
    .families = families,
    .open = open_source,
    .replan = replan,
    .state = state,
    .gaps = gaps,
    .close = close_source,
};
