/* The metrics of each event NAME: hwperf.percpu.NAME and its kin, and hwperf.event.*. */
#include "plan/builtins.h"
#include "pmda/source.h"
#include "sources/events/planning.h"
#include "sources/events/summary.h"
#include "sources/numbers.h"
#include "util/each.h"

struct named {
    struct source_context *context;
    struct series *series;
    const struct places *places;
    const char *name;
    const char *about;
    struct shape shape;
};

struct event_metrics {
    struct source_context *context;
    GHashTable *named; /* by NAME; the registry points at these */
    unsigned edition;  /* of the identifiers that they follow */
};

static const struct place *place_of(const struct named *named, unsigned instance)
{
    return named->shape.scope == SCOPE_CPU
               ? places_cpu(named->places, instance)
               : domain_subject(named->context->domains, DOMAIN_UNIT, instance);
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
    struct amount amount;

    (void)family;
    return give(named, series_value(named->series, place_of(named, instance), &amount), &amount,
                value);
}

static int fetch_sum(void *subject, unsigned level, unsigned instance, struct value *value)
{
    const struct named *named = subject;
    struct amount amount;

    return give(named, series_sum(named->series, named->places, level, instance, &amount), &amount,
                value);
}

static int fetch_uncorrected(void *subject, unsigned family, unsigned instance, struct value *value)
{
    const struct named *named = subject;
    const struct counter *counter = series_counter(named->series, place_of(named, instance));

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
    { FAMILY_PERCPU, "percpu", .domain = DOMAIN_CPU, fetch_one, 0, "on each CPU", CORRECTED },
    { FAMILY_PERUNIT, "perunit", .domain = DOMAIN_UNIT, fetch_one, 0, "in each uncore unit",
      CORRECTED },
    { FAMILY_PERNODE, "pernode", .domain = DOMAIN_NODE, fetch_sum, LEVEL_NODE,
      "summed over each NUMA node",
      WHOLE " An uncore event has values only where each unit's node is known." },
    { FAMILY_PERPACKAGE, "perpackage", .domain = DOMAIN_PACKAGE, fetch_sum, LEVEL_PACKAGE,
      "summed over each package", WHOLE },
    { FAMILY_ALL, "all", .domain = DOMAIN_NONE, fetch_sum, LEVEL_MACHINE, "summed over the machine",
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

static void register_families(struct named *named, unsigned id)
{
    const unsigned own = named->shape.scope == SCOPE_CPU ? DOMAIN_CPU : DOMAIN_UNIT;

    for (const struct metric *family = families; family->name; family++) {
        const bool multiplex = family->fetch == fetch_uncorrected;

        if (multiplex ? named->shape.gauge : family->fetch == fetch_one && family->domain != own)
            continue;
        registry_add_member(named->context->registry, id,
                            multiplex ? family->kind : kind_of_shape(named->shape),
                            multiplex ? own : family->domain,
                            (struct entry){ family, named, named->name, named->about, NULL });
    }
}

static struct named *named_for(struct event_metrics *self, const char *name)
{
    struct named *named = g_hash_table_lookup(self->named, name);

    if (!named) {
        named = g_new(struct named, 1);
        *named = (struct named){
            .context = self->context,
            .series = counters_series(self->context->counters, name),
            .places = counters_places(self->context->counters),
            .name = g_intern_string(name),
        };
        g_hash_table_insert(self->named, (char *)named->name, named);
    }
    return named;
}

static void list_units(const struct source_context *context)
{
    domain_empty(context->domains, DOMAIN_UNIT);
    for_each_pointer(const struct place, place, counters_places(context->counters)->all)
        if (place->scope == SCOPE_UNIT)
            domain_add(context->domains, DOMAIN_UNIT,
                       identifiers_instance(context->identifiers, place->name), place->name,
                       PLACE_LABELS(place->cpu, place->node, place->package, place->pmu), place);
}

static void replan(void *data)
{
    struct event_metrics *self = data;
    struct source_context *context = self->context;

    if (self->edition != identifiers_edition(context->identifiers)) {
        self->edition = identifiers_edition(context->identifiers);
        registry_empty_families(context->registry);
        g_hash_table_remove_all(self->named);
    }
    list_units(context);
    domain_empty(context->domains, DOMAIN_EVENT);
    for_each_pointer(const struct identity, identity, identifiers_events(context->identifiers)) {
        struct named *named = named_for(self, identity->name);

        domain_add(context->domains, DOMAIN_EVENT, identity->id, identity->name, NULL, named);
        if (!identity->has_shape || named->about)
            continue;
        named->shape = identity->shape;
        named->about = identity_summary(identity);
        register_families(named, identity->id);
    }
}

static const struct named *named_at(const struct event_metrics *self, unsigned instance)
{
    return domain_subject(self->context->domains, DOMAIN_EVENT, instance);
}

static enum event_state state_of(const struct named *named, GString *reason)
{
    const struct builtin_event *builtin = builtin_event_named(named->name);

    if (named->context->plan->is_placeholder)
        return because(EVENT_STARTING, reason, "the agent is still looking at the machine");

    const enum event_state state = series_state(named->series, reason);
    if (builtin && !named->series->event)
        reason_add(reason, "; add '%s' to [agent] presets", builtin->preset);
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

static void open_source(void *data)
{
    struct event_metrics *self = data;

    self->named = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
}

static enum source_state state(void *data, GString *reason)
{
    const struct event_metrics *self = data;

    return events_summary(self->context->counters, reason);
}

static void check(void *data, struct checkup *checkup)
{
    events_check(((const struct event_metrics *)data)->context->counters, checkup);
}

static void close_source(void *self)
{
    g_hash_table_unref(((struct event_metrics *)self)->named);
}

static const struct domain_type domains[] = {
    { DOMAIN_UNIT, "Uncore units" },
    { DOMAIN_EVENT, "Event names" },
    { 0 },
};

const struct source counters_source = {
    .name = "counters",
    /* Fresh energy readings for anonymous clients are a side channel (CVE-2020-8694). */
    .part = { "core software", .optional_presets = "energy", &events_section, events_plan },
    .domains = domains,
    .metrics = metrics,
    .families = families,
    .size = sizeof(struct event_metrics),
    .open = open_source,
    .replan = replan,
    .state = state,
    .check = check,
    .close = close_source,
};
