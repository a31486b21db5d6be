/* hwperf.percgroup.* and its kin: who causes the counts. */
#include "plan/builtins.h"
#include "sources/cgroups/accounts.h"
#include "sources/cgroups/planning.h"
#include "sources/cgroups/protocol.h"
#include "sources/cgroups/relay.h"
#include "sources/cgroups/settings.h"
#include "sources/numbers.h"
#include "util/each.h"

/* In the families, `time` is served like an event, and so an event of that NAME cannot be. */
#define TIME_LEAF "time"
#define TIME_IDENTIFIER (BUILTIN_ID_LIMIT - 1)

/* The items of figures' counters. Each one's rate has that much more. */
#define FIGURE_LIMIT 64

/* The subject of a family's metric. */
struct served {
    struct cgroup_metrics *self;
    const struct quantity *quantity;
    uint64_t rate_unit;
};

struct cgroup_metrics {
    struct source_context *context;
    struct tree *tree;
    struct relay *relay;
    GHashTable *events; /* struct served, by NAME */
    struct served figures[FIGURE_LIMIT];
    bool is_fresh; /* as of this fetch */
};

static const struct node *node_at(const struct cgroup_metrics *self, unsigned instance)
{
    return self->is_fresh ? domain_subject(self->context->domains, DOMAIN_CGROUP, instance) : NULL;
}

static int fetch_event(void *subject, unsigned family, unsigned instance, struct value *value)
{
    const struct served *served = subject;
    const struct cgroup_metrics *self = served->self;
    const struct node *node = family == FAMILY_CGROUP_IDLE && self->is_fresh
                                  ? tree_idle(self->tree)
                                  : node_at(self, instance);
    uint64_t count = 0;

    if (!node || !node_count(node, served->quantity, &count))
        return PMDA_FETCH_NOVALUES;
    *value = (struct value){
        .atom.ull = count,
        .restarted_at = MAX(node->since, served->quantity->restarted_at),
        .rate_unit = family == FAMILY_CGROUP_RATE ? served->rate_unit : 0,
        .is_newborn = node->is_newborn && node->since > served->quantity->restarted_at,
        .former_instance = node->former_number,
    };
    return PMDA_FETCH_STATIC;
}

static int fetch_figure(void *self, unsigned item, unsigned instance, struct value *value)
{
    return fetch_event(&((struct cgroup_metrics *)self)->figures[item % FIGURE_LIMIT],
                       item < FIGURE_LIMIT ? FAMILY_PERCGROUP : FAMILY_CGROUP_RATE, instance,
                       value);
}

static int fetch_all(void *data, unsigned wants_dram, unsigned instance, struct value *value)
{
    struct cgroup_metrics *self = data;

    (void)instance;
    return fetch_event(wants_dram ? &self->figures[0]
                                  : g_hash_table_lookup(self->events, g_intern_string(TIME_LEAF)),
                       FAMILY_PERCGROUP, tree_root(self->tree)->number, value);
}

static int fetch_age(void *self, unsigned unused, unsigned instance, struct value *value)
{
    const struct node *node = node_at(self, instance);

    (void)unused;
    value->atom.ull = node ? clock_now() - node->since : 0;
    return node != NULL;
}

static int fetch_alive(void *self, unsigned unused, unsigned instance, struct value *value)
{
    const struct node *node = node_at(self, instance);

    (void)unused;
    value->atom.ul = node && !node->removed_at;
    return node != NULL;
}

static int fetch_name(void *self, unsigned unused, unsigned instance, struct value *value)
{
    const struct node *node = node_at(self, instance);

    (void)unused;
    value->atom.cp = node ? node->title : NULL;
    return value->atom.cp != NULL;
}

static int fetch_folded(void *data, unsigned unused, unsigned instance, struct value *value)
{
    const struct cgroup_metrics *self = data;

    (void)unused, (void)instance;
    value->atom.ul = relay_folded(self->relay);
    return self->is_fresh;
}

#define COUNTER_HELP                                                                               \
    "A cgroup includes its descendants. It needs the preset cgroups. If there is no value,\n"      \
    "hwperf.source.reason or hwperf.event.reason says why. After a gap it starts again from\n"     \
    "zero."
#define FOR_RATIOS "with no instance, so that a derived metric can test it for a gap."
#define RATE_HELP                                                                                  \
    "Between this client's last fetch and this one, so the first has no value. Unlike a rate\n"    \
    "that a client works out, it has the cgroups that were made in between."

static const struct metric families[] = {
    { FAMILY_PERCGROUP, "percgroup", .domain = DOMAIN_CGROUP, fetch_event, FAMILY_PERCGROUP,
      "in each cgroup", COUNTER_HELP },
    { FAMILY_CGROUP_RATE, "rate.percgroup", .kind.semantics = PM_SEM_INSTANT,
      .domain = DOMAIN_CGROUP, fetch_event, FAMILY_CGROUP_RATE, "each second in each cgroup",
      RATE_HELP },
    { FAMILY_CGROUP_IDLE, "cgroup.idle", .domain = DOMAIN_NONE, fetch_event, FAMILY_CGROUP_IDLE,
      "while CPUs were idle",
      "With the cgroup /, this makes up the machine. Fetching it wakes the idle CPUs." },
    { 0 },
};

/* clang-format off */
#define RATE_OF_COUNT PMDA_PMUNITS(0, -1, 1, 0, PM_TIME_SEC, PM_COUNT_ONE)
#define RATE_OF_BYTES PMDA_PMUNITS(1, -1, 0, PM_SPACE_BYTE, PM_TIME_SEC, 0)
#define FIGURE(item, name, units, summary, help) \
    { item, name, KIND_COUNTER(UNITS_##units), DOMAIN_CGROUP, fetch_figure, item, \
      summary ", in each cgroup", help "\n" COUNTER_HELP }, \
    { FIGURE_LIMIT + (item), "rate." name, { PM_TYPE_DOUBLE, PM_SEM_INSTANT, RATE_OF_##units }, \
      DOMAIN_CGROUP, fetch_figure, FIGURE_LIMIT + (item), \
      summary ", each second in each cgroup", RATE_HELP }
#define DIVIDED(item, preset, figure, summary) \
    FIGURE(item, preset ".percgroup." figure, COUNT, summary, \
           "As hwperf." preset ".all." figure ", and it needs the preset " preset ".")
/* clang-format on */

static const struct metric metrics[] = {
    FIGURE(
        0, DRAM_QUANTITY, BYTES, "An estimate of DRAM traffic",
        "From core events, so it misses DMA, and on most processors writes and some prefetches.\n"
        "Compare cgroups by it; hwperf.bandwidth has the machine's true traffic."),
    DIVIDED(8, "topdown", "slots", "Pipeline slots"),
    DIVIDED(9, "topdown", "retiring", "Slots that did useful work"),
    DIVIDED(10, "topdown", "bad_speculation", "Slots lost to wrong guesses"),
    DIVIDED(11, "topdown", "frontend", "Slots lost waiting for instructions"),
    DIVIDED(12, "topdown", "backend", "Slots lost waiting for data or execution units"),
    DIVIDED(13, "topdown", "memory", "Backend slots lost waiting for caches and memory"),
    DIVIDED(14, "topdown", "core", "Backend slots lost waiting for execution units"),
    DIVIDED(24, "flops", "total", "Floating-point operations"),
    DIVIDED(25, "flops", "double", "Double-precision operations"),
    DIVIDED(26, "flops", "single", "Single-precision operations"),
    DIVIDED(32, "cache", "l2_misses", "Lines that missed the L2 cache"),
    DIVIDED(33, "cache", "llc_misses", "Misses of the last-level cache"),
    DIVIDED(34, "cache", "dtlb_walks", "Page-table walks for data"),
    DIVIDED(35, "cache", "itlb_walks", "Page-table walks for code"),
    DIVIDED(40, "numa", "local_loads", "Loads from local DRAM"),
    DIVIDED(41, "numa", "remote_loads", "Loads from remote DRAM"),
    { 128, "cgroup.age", KIND_GAUGE(UNITS_NANOSECONDS), DOMAIN_CGROUP, fetch_age, 0,
      "For how long each cgroup has been an instance",
      "One that is younger than a client's interval had counted nothing at its last fetch." },
    { 129, "cgroup.alive", KIND_STATE, DOMAIN_CGROUP, fetch_alive, 0, "Whether each cgroup exists",
      "1 if it does. One that has been removed stays, with 0, for 'linger' of [cgroups]." },
    { 130, "cgroup.folded", KIND_STATE, DOMAIN_NONE, fetch_folded, 0,
      "Workloads that have no instance because of the limit",
      "Their counts go to their nearest ancestor that has one. Raise 'limit' in [cgroups]." },
    { 131, "cgroup.name", KIND_TEXT, DOMAIN_CGROUP, fetch_name, 0,
      "The name of each container, pod or VM, where its runtime's files give one",
      "The labels say the same, but PCP 6's pmlogger records none for an instance that is\n"
      "newer than its archive." },
    { 140, "cgroup.all.time", KIND_COUNTER(UNITS_NANOSECONDS), DOMAIN_NONE, fetch_all, false,
      "Time on a CPU, in all cgroups", "That of the cgroup /, " FOR_RATIOS },
    { 141, "cgroup.all.dram_estimate", KIND_COUNTER(UNITS_BYTES), DOMAIN_NONE, fetch_all, true,
      "An estimate of DRAM traffic, in all cgroups", "That of the cgroup /, " FOR_RATIOS },
    { 0 },
};

static struct metric_kind rate_kind(enum unit unit)
{
    const pmUnits count = RATE_OF_COUNT, bytes = RATE_OF_BYTES, none = UNITS_NONE;

    return (struct metric_kind){ PM_TYPE_DOUBLE, PM_SEM_INSTANT,
                                 unit == UNIT_NANOSECONDS ? none
                                 : unit == UNIT_BYTES     ? bytes
                                                          : count };
}

static void register_families(struct cgroup_metrics *self, unsigned identifier, const char *name,
                              const char *quantity, struct shape shape, const char *about)
{
    const char *leaf = g_intern_string(name);
    struct served *served = g_hash_table_lookup(self->events, leaf);

    if (!served)
        g_hash_table_insert(self->events, (char *)leaf, served = g_new(struct served, 1));
    *served = (struct served){ self, tree_quantity(self->tree, quantity),
                               shape.unit == UNIT_NANOSECONDS ? 1 : SECOND };
    for (const struct metric *family = families; family->name; family++)
        registry_add_member(self->context->registry, identifier,
                            family->item == FAMILY_CGROUP_RATE ? rate_kind(shape.unit)
                                                               : kind_of_shape(shape),
                            family->domain, (struct entry){ family, served, leaf, about, NULL });
}

static void replan(void *data)
{
    struct cgroup_metrics *self = data;

    register_families(self, TIME_IDENTIFIER, TIME_LEAF, TIME_QUANTITY,
                      (struct shape){ .unit = UNIT_NANOSECONDS }, "Time on a CPU");
    for_each_pointer(const struct identity, identity,
                     identifiers_events(self->context->identifiers))
        if (identity->has_shape && identity->shape.scope == SCOPE_CPU && !identity->shape.gauge &&
            !g_str_equal(identity->name, TIME_LEAF))
            register_families(self, identity->id, identity->name, identity->name, identity->shape,
                              identity_summary(identity));
    relay_replan(self->relay);
}

static void open_source(void *data)
{
    struct cgroup_metrics *self = data;

    self->tree = tree_new(self->context->domains, DOMAIN_CGROUP);
    self->relay = relay_new(self->context, self->tree);
    self->events = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (const struct metric *metric = metrics; metric->name; metric++)
        if (metric->item < FIGURE_LIMIT)
            self->figures[metric->item] =
                (struct served){ self, tree_quantity(self->tree, metric->name), SECOND };
}

static void close_source(void *data)
{
    struct cgroup_metrics *self = data;

    relay_free(self->relay);
    tree_free(self->tree);
    g_hash_table_unref(self->events);
}

static struct relay *relay_of(void *self)
{
    return ((struct cgroup_metrics *)self)->relay;
}

static void refresh(void *data)
{
    struct cgroup_metrics *self = data;

    self->is_fresh =
        relay_refresh(self->relay, self->context->asked_families >> FAMILY_CGROUP_IDLE & 1);
    tree_begin_fetch(self->tree);
}

static void regrouped(void *self)
{
    relay_regrouped(relay_of(self));
}

static void pause_source(void *self)
{
    relay_pause(relay_of(self));
}

static bool is_pausing(void *self)
{
    return relay_is_pausing(relay_of(self));
}

static enum source_state state(void *self, GString *reason)
{
    return relay_state(relay_of(self), reason);
}

static void take_helper(void *self, int socket, const GError *error)
{
    relay_take_helper(relay_of(self), socket, error);
}

static void check_dram(const struct plan *plan, GString *out)
{
    g_autoptr(GPtrArray) events = cgroups_dram_events(plan);

    for_each_pointer(const struct planned_event, event, events)
        checkup_row(out, "64 bytes for each %s%s%s", "DRAM estimate", event->spec,
                    event->state == EVENT_COUNTING ? "" : ", but ",
                    event->state == EVENT_COUNTING ? "" : event->reason);
    if (!events->len)
        checkup_row(out, "%s", "DRAM estimate",
                    cgroup_settings_of(plan)->estimates_dram ? "no event here can give one"
                                                             : "switched off");
}

static void check(void *data, struct checkup *checkup)
{
    const struct cgroup_metrics *self = data;
    const struct plan *plan = self->context->plan;
    const struct plan_part *part = &plan->parts[SOURCE_CGROUPS];

    if (part->state == SOURCE_FAILING)
        g_ptr_array_add(checkup->faults, g_strconcat("cgroups: ", part->reason, NULL));
    if (part->state != SOURCE_WORKING) {
        checkup_source(checkup, "cgroups", part->state, part->reason);
        return;
    }

    struct accounts *accounts = accounts_new(plan, self->context->counters, self->tree);
    g_autofree char *reason = accounts_describe(accounts, part->reason);
    g_string_append(checkup->details, "Cgroups\n");
    check_dram(plan, checkup->details);
    checkup_source(checkup, "cgroups", part->state, reason);
    accounts_free(accounts);
}

static bool is_in_container(const void *node, const char *container)
{
    return node_is_in_container(node, container);
}

static const struct domain_type domains[] = {
    { DOMAIN_CGROUP, "Cgroups", .is_in_container = is_in_container },
    { 0 },
};

const struct source cgroups_source = {
    .name = "cgroups",
    .part = { .optional_presets = "cgroups",
              &cgroups_section,
              cgroups_plan,
              ACCOUNTANT_PROGRAM,
              "cgroups" },
    .domains = domains,
    .metrics = metrics,
    .families = families,
    .size = sizeof(struct cgroup_metrics),
    .open = open_source,
    .close = close_source,
    .replan = replan,
    .regrouped = regrouped,
    .refresh = refresh,
    .pause = pause_source,
    .is_pausing = is_pausing,
    .state = state,
    .take_helper = take_helper,
    .check = check,
};
