/* hwperf.sample.*: which code causes an event. */

#include "sources/sampling/breakdown.h"
#include "sources/sampling/buffers.h"
#include "sources/sampling/delivery.h"
#include "sources/sampling/feed.h"
#include "sources/sampling/planning.h"
#include "sources/sampling/session.h"

#include <string.h>

#define INSTANCE_NAME_LIMIT 8192
#define BREAKDOWNS (TEXT_STACK + 1)

enum figure { FIGURE_COUNT, FIGURE_TOTAL, FIGURE_LOST, FIGURE_THROTTLED, FIGURES };

struct sample_metrics {
    struct source_context *context;
    struct session *session;
    uint64_t figures[FIGURES];
    struct breakdown *breakdowns[BREAKDOWNS]; /* NULL until sampling is first on */
    struct records *records;
    struct feed *feed;
    struct timer encoding;
    bool is_encoding;      /* that timer is set */
    pmValueBlock *profile; /* the last that was fetched */
    bool names_private;    /* as of the last plan */
    bool must_withdraw;    /* all names, once the profiler that may tell private ones has ended */
    uint64_t restarted_at;
    enum source_state state; /* these two are as of this fetch */
    uint64_t age;
    struct delivery delivery;
};

static const struct sampling_plan *plan_of(const struct sample_metrics *self)
{
    return sampling_of(self->context->plan);
}

static bool is_working(const struct sample_metrics *self)
{
    return self->state == SOURCE_WORKING;
}

static bool has_breakdown(const struct sample_metrics *self, enum update_text by)
{
    return is_working(self) && (by != TEXT_STACK || plan_of(self)->options.stacks);
}

static bool give(const struct sample_metrics *self, uint64_t count, struct value *value)
{
    *value =
        (struct value){ .atom.ull = count, .restarted_at = self->restarted_at, .age = self->age };
    return true;
}

static int fetch_event(void *data, unsigned argument, unsigned instance, struct value *value)
{
    (void)argument, (void)instance;
    value->atom.cp = (char *)plan_of(data)->event;
    return is_working(data);
}

static int fetch_figure(void *data, unsigned figure, unsigned instance, struct value *value)
{
    const struct sample_metrics *self = data;

    (void)instance;
    return is_working(self) && give(self, self->figures[figure], value);
}

static int fetch_share(void *data, unsigned by, unsigned instance, struct value *value)
{
    const struct sample_metrics *self = data;
    uint64_t count = 0;

    return has_breakdown(self, by) && breakdown_value(self->breakdowns[by], instance, &count) &&
           give(self, count, value);
}

/* A sample that the profiler tells of late counts in the next interval, so none is left out. */
static int fetch_rate(void *data, unsigned by, unsigned instance, struct value *value)
{
    const struct sample_metrics *self = data;

    if (!(by == BREAKDOWNS ? fetch_figure(data, FIGURE_TOTAL, instance, value)
                           : fetch_share(data, by, instance, value)))
        return PMDA_FETCH_NOVALUES;

    const uint64_t birth = by == BREAKDOWNS ? 0 : breakdown_birth(self->breakdowns[by], instance);
    value->rate_unit = SECOND;
    value->age = 0;
    value->watched_since = self->restarted_at;
    value->is_newborn = birth > self->restarted_at;
    value->restarted_at = MAX(birth, self->restarted_at);
    return PMDA_FETCH_STATIC;
}

static int fetch_evicted(void *data, unsigned by, unsigned instance, struct value *value)
{
    const struct sample_metrics *self = data;

    (void)instance;
    return has_breakdown(self, by) && give(self, breakdown_evicted(self->breakdowns[by]), value);
}

static void forget_reader(void *data, int client)
{
    const struct sample_metrics *self = data;

    records_forget(self->records, client);
    session_want_records(self->session, records_have_readers(self->records));
}

static int fetch_records(void *data, unsigned argument, unsigned instance, struct value *value)
{
    const struct sample_metrics *self = data;
    const struct sampling_options *options = &plan_of(self)->options;
    const int client = pmdaGetContext();

    (void)argument, (void)instance;
    if (!session_is_running(self->session) || !options->records)
        return PMDA_FETCH_NOVALUES;
    if (!clients_is_trusted(self->context->clients, client, options->group)) {
        forget_reader(data, client);
        return PM_ERR_PERMISSION;
    }
    session_want_records(self->session, true);
    value->atom.vbp = delivery_take(&self->delivery, self->records, client);
    return PMDA_FETCH_STATIC;
}

static int fetch_profile(void *data, unsigned argument, unsigned instance, struct value *value)
{
    struct sample_metrics *self = data;
    struct clients *clients = self->context->clients;
    const int client = pmdaGetContext();
    const struct feed_request request = {
        .client = client,
        .is_favoured = clients_is_system_logger(clients, client) ||
                       clients_is_trusted(clients, client, plan_of(self)->options.group),
        .now = clock_now(),
        .is_sampling = session_is_running(self->session),
        .age = session_age(self->session),
    };
    const GString *bytes = feed_take(self->feed, request);

    (void)argument, (void)instance;
    if (!bytes)
        return PMDA_FETCH_NOVALUES;
    /* Rounded up to a word, as libpcp copies it. */
    g_free(self->profile);
    self->profile = g_malloc0(sizeof(pmValueBlock) + bytes->len + sizeof(int));
    self->profile->vtype = PM_TYPE_AGGREGATE;
    self->profile->vlen = (PM_VAL_HDR_SIZE + bytes->len) & PM_VAL_VLEN_MAX;
    memcpy((char *)self->profile + PM_VAL_HDR_SIZE, bytes->str, bytes->len);
    value->atom.vbp = self->profile;
    return PMDA_FETCH_STATIC;
}

static void forget_client(void *data, int client)
{
    feed_forget(((struct sample_metrics *)data)->feed, client);
    forget_reader(data, client);
}

static int fetch_nothing(void *data, unsigned argument, unsigned instance, struct value *value)
{
    (void)data, (void)argument, (void)instance, (void)value;
    return PMDA_FETCH_NOVALUES;
}

/* clang-format off */
#define KIND_RECORDS { PM_TYPE_EVENT, PM_SEM_INSTANT, UNITS_NONE }
#define FIGURE(item, name, figure, summary, help) \
    { item, "sample." name, KIND_COUNTER(UNITS_COUNT), DOMAIN_NONE, fetch_figure, figure, summary, \
      help }
#define BREAKDOWN(item, name, domain, by, help) \
    { item, "sample." name, KIND_COUNTER(UNITS_COUNT), domain, fetch_share, by, \
      "Sampled events for each " name, \
      help "\nEach sample weighs its period. [other] takes what finds no room. With\n" \
      "hwperf.sample.evicted." name ", the instances add up to hwperf.sample.total." }, \
    { (item) + 1, "sample.evicted." name, KIND_COUNTER(UNITS_COUNT), DOMAIN_NONE, fetch_evicted, \
      by, "Sampled events of all evicted " name "s together", \
      "An idle instance of hwperf.sample." name " gives way when a new one needs room." }
#define RATE(item, name, domain, by, summary) \
    { item, "rate.sample." name, { PM_TYPE_DOUBLE, PM_SEM_INSTANT, \
      PMDA_PMUNITS(0, -1, 1, 0, PM_TIME_SEC, PM_COUNT_ONE) }, \
      domain, fetch_rate, by, summary, \
      "The rate of hwperf.sample." name " since this client's last fetch. Unlike PCP's own\n" \
      "rate, it takes in code that first ran within that interval." }
#define FIELD(field, name, type, units, summary) \
    { field, "sample.record." name, { type, PM_SEM_INSTANT, units }, DOMAIN_NONE, fetch_nothing, \
      0, summary, "A field of hwperf.sample.records. It has no value of its own." }
/* clang-format on */

static const struct metric metrics[] = {
    { 0, "sample.event", KIND_TEXT, DOMAIN_NONE, fetch_event, 0, "The event that is sampled",
      "As [sampling] names it, or cpu-clock where cycles cannot be sampled." },
    FIGURE(1, "count", FIGURE_COUNT, "Samples taken", "Lost samples are not among them."),
    FIGURE(2, "total", FIGURE_TOTAL, "Events that the samples stand for",
           "The sum of the samples' periods. For a clock, that is nanoseconds."),
    FIGURE(3, "lost", FIGURE_LOST, "Samples that found the kernel's buffer full",
           "Sample less often, or raise 'buffer' in [sampling]."),
    FIGURE(4, "throttled", FIGURE_THROTTLED, "Times that the kernel suspended sampling",
           "It does so for the rest of a tick when samples come faster than\n"
           "kernel.perf_event_max_sample_rate, and does not say how many it skipped."),
    BREAKDOWN(
        10, "function", DOMAIN_FUNCTION, TEXT_FUNCTION,
        "The function that was running, as MODULE:SYMBOL, MODULE:[ADDRESS] or MODULE:[unknown]."),
    BREAKDOWN(12, "command", DOMAIN_COMMAND, TEXT_COMMAND,
              "The name of the process that was running."),
    BREAKDOWN(14, "stack", DOMAIN_STACK, TEXT_STACK,
              "The command and its calls, outermost first, with commas between. Needs\n"
              "'stacks = yes' in [sampling]."),
    RATE(7, "total", DOMAIN_NONE, BREAKDOWNS, "Sampled events a second"),
    RATE(8, "function", DOMAIN_FUNCTION, TEXT_FUNCTION,
         "Sampled events a second for each function"),
    RATE(9, "command", DOMAIN_COMMAND, TEXT_COMMAND, "Sampled events a second for each command"),
    { 6,
      "sample.profile",
      { PM_TYPE_AGGREGATE, PM_SEM_INSTANT, UNITS_NONE },
      DOMAIN_NONE,
      fetch_profile,
      0,
      "Every stack since this client's last fetch, compressed",
      "For pmlogger and 'hwperf profile'. It has each second's samples by workload, command\n"
      "and stack, and no value at a client's first fetch." },
    { 5, "sample.records", KIND_RECORDS, DOMAIN_NONE, fetch_records, 0,
      "One record for each overflow since this client's last fetch",
      "For pmevent. Records hold addresses, so they go only to local clients that are root\n"
      "or in the 'group' of [sampling], and never through pmproxy." },
    FIELD(FIELD_PID, "pid", PM_TYPE_32, UNITS_NONE, "The process that was running"),
    FIELD(FIELD_TID, "tid", PM_TYPE_32, UNITS_NONE, "The thread that was running"),
    FIELD(FIELD_CPU, "cpu", PM_TYPE_U32, UNITS_NONE, "The CPU whose counter overflowed"),
    FIELD(FIELD_COMMAND, "command", PM_TYPE_STRING, UNITS_NONE, "The name of the process"),
    FIELD(FIELD_ADDRESS, "address", PM_TYPE_U64, UNITS_NONE, "The instruction pointer"),
    FIELD(FIELD_SYMBOL, "symbol", PM_TYPE_STRING, UNITS_NONE, "The function, as MODULE:SYMBOL"),
    FIELD(FIELD_PERIOD, "period", PM_TYPE_U64, UNITS_COUNT, "Events that the sample stands for"),
    FIELD(FIELD_COMPANION, "companion", PM_TYPE_U64, UNITS_COUNT,
          "The companion's change since the previous overflow on that CPU"),
    { 0 },
};

static void restart(struct sample_metrics *self)
{
    self->restarted_at = clock_now();
    memset(self->figures, 0, sizeof(self->figures));
    for (enum update_text by = 0; by < BREAKDOWNS; by++)
        breakdown_restart(self->breakdowns[by]);
}

static void add_tally(struct sample_metrics *self, const struct update *update)
{
    const uint64_t now = clock_now();

    self->figures[FIGURE_COUNT] += update->tally.samples;
    self->figures[FIGURE_TOTAL] += update->tally.weight;
    for (enum update_text by = 0; by < BREAKDOWNS; by++) {
        g_autofree char *name = g_strdup(update->texts[by]);

        stripped_abbreviate(name);
        stack_shorten(name, INSTANCE_NAME_LIMIT);
        (by == TEXT_STACK ? breakdown_add_stack : breakdown_add)(self->breakdowns[by], name,
                                                                 update->tally.weight, now);
    }
}

/* Nothing tells which names came from private files, so all go. */
static void withdraw_names_if_due(struct sample_metrics *self)
{
    if (!self->must_withdraw || session_has_profiler(self->session))
        return;
    self->must_withdraw = false;
    for (enum update_text by = 0; by < BREAKDOWNS; by++)
        if (self->breakdowns[by])
            breakdown_evict_all(self->breakdowns[by]);
    feed_discard(self->feed);
}

static void schedule_encoding(struct sample_metrics *self)
{
    if (!self->is_encoding && feed_has_work(self->feed)) {
        self->is_encoding = true;
        loop_set_timer(self->context->loop, &self->encoding, clock_now());
    }
}

static void encode_chunk(void *data)
{
    struct sample_metrics *self = data;

    self->is_encoding = false;
    feed_work(self->feed);
    schedule_encoding(self);
}

static void hear(void *data, const struct update *update)
{
    struct sample_metrics *self = data;

    feed_hear(self->feed, update);
    schedule_encoding(self);
    if (update->kind == UPDATE_RECORD) {
        records_add(self->records, &(struct record){ update->overflow, update->texts[TEXT_COMMAND],
                                                     update->texts[TEXT_FUNCTION] });
    } else if (update->kind == UPDATE_TALLY) {
        add_tally(self, update);
    } else if (update->kind == UPDATE_LOSSES) {
        self->figures[FIGURE_LOST] += update->losses.lost;
        self->figures[FIGURE_THROTTLED] += update->losses.throttled;
        records_lose(self->records, update->losses.lost);
    } else if (update->kind == UPDATE_GAP) {
        restart(self);
    } else if (update->kind == UPDATE_ENDED) {
        withdraw_names_if_due(self);
    }
}

static void open_source(void *data)
{
    struct sample_metrics *self = data;

    self->session = session_new(self->context, hear, self);
    self->records = records_new();
    self->feed = feed_new();
    self->encoding = (struct timer){ encode_chunk, self, NEVER };
    self->delivery = (struct delivery){ self->context->registry, pmdaEventNewArray() };
}

static const struct domain_type domains[BREAKDOWNS + 1] = {
    [TEXT_COMMAND] = { DOMAIN_COMMAND, "Command names" },
    [TEXT_FUNCTION] = { DOMAIN_FUNCTION, "Functions, as MODULE:SYMBOL" },
    [TEXT_STACK] = { DOMAIN_STACK, "Call stacks, root first" },
};

static void set_bounds(struct sample_metrics *self, const struct sampling_options *options)
{
    for (enum update_text by = 0; by < BREAKDOWNS; by++) {
        if (!self->breakdowns[by])
            self->breakdowns[by] = breakdown_new(self->context->domains, domains[by].number);
        breakdown_set_bounds(self->breakdowns[by], options->instances, options->idle * SECOND);
    }
    records_set_limit(self->records, options->records);
    session_want_records(self->session, records_have_readers(self->records));
}

static void replan(void *data)
{
    struct sample_metrics *self = data;

    if (plan_of(self)->encodings)
        set_bounds(self, &plan_of(self)->options);
    self->must_withdraw |= self->names_private && !plan_of(self)->options.private_names;
    self->names_private = plan_of(self)->options.private_names;
    session_replan(self->session);
    withdraw_names_if_due(self);
}

static void pause_source(void *data)
{
    session_pause(((struct sample_metrics *)data)->session);
}

static bool is_pausing(void *data)
{
    return session_is_pausing(((struct sample_metrics *)data)->session);
}

static enum source_state state(void *data, GString *reason)
{
    return session_state(((struct sample_metrics *)data)->session, reason);
}

static void close_source(void *data)
{
    struct sample_metrics *self = data;

    session_free(self->session);
    loop_set_timer(self->context->loop, &self->encoding, NEVER);
    for (enum update_text by = 0; by < BREAKDOWNS; by++)
        breakdown_free(self->breakdowns[by]);
    records_free(self->records);
    feed_free(self->feed);
    g_free(self->profile);
    pmdaEventReleaseArray(self->delivery.array);
}

static void refresh(void *data)
{
    struct sample_metrics *self = data;

    session_drain(self->session);
    self->state = session_state(self->session, NULL);
    self->age = session_age(self->session);
}

static void take_helper(void *data, int socket, const GError *error)
{
    session_take_profiler(((struct sample_metrics *)data)->session, socket, error);
}

static void check(void *data, struct checkup *checkup)
{
    const struct plan *plan = ((struct sample_metrics *)data)->context->plan;
    const struct plan_part *part = &plan->parts[SOURCE_SAMPLING];
    g_autoptr(GError) error = NULL;

    if (part->state == SOURCE_WORKING && checkup->has_opened)
        buffers_would_fit(plan, &error);

    const enum source_state found = error ? SOURCE_FAILING : part->state;
    const char *reason = error ? error->message : part->reason;
    checkup_source(checkup, "sampling", found, reason);
    if (found == SOURCE_FAILING)
        g_ptr_array_add(checkup->faults, g_strdup(reason));
}

const struct source sampling_source = {
    .name = "sampling",
    .part = { .section = &sampling_section, sampling_plan, SAMPLER_PROGRAM, LENT_SAMPLING },
    .domains = domains,
    .metrics = metrics,
    .size = sizeof(struct sample_metrics),
    .open = open_source,
    .replan = replan,
    .pause = pause_source,
    .is_pausing = is_pausing,
    .refresh = refresh,
    .state = state,
    .take_helper = take_helper,
    .client_gone = forget_client,
    .check = check,
    .close = close_source,
};
