/* hwperf.region.*: the code regions of applications that use libhwperf. */
#include "pmda/source.h"
#include "sources/regions/reader.h"
#include "sources/regions/users.h"

#define INSTANCES_PER_USER 50000
#define BYTES_PER_USER ((size_t)128 << 20)
#define FULL_USERS 4 /* how many can be at their limits at once */

struct region_metrics {
    struct source_context *context;
    struct totals *totals;
    struct users *users;
    GQueue processes; /* those that have a reader */
};

struct application {
    GList link;
    const struct layout *memory;
    uid_t user;
    struct account *account; /* NULL until the user has a name */
    struct reader *reader;
};

static void part(void *data, void *grant)
{
    struct region_metrics *self = data;
    struct application *application = grant;

    if (application->reader) {
        reader_update(application->reader, clock_now());
        reader_free(application->reader);
        g_queue_unlink(&self->processes, &application->link);
    }
    if (application->account)
        account_close(application->account);
    layout_unmap(application->memory);
    g_free(application);
}

static void *greet(void *self, const struct peer *peer, GError **error)
{
    const struct application application = { .memory = layout_map(peer->attachment, error),
                                             .user = peer->credentials.uid };

    (void)self;
    return application.memory ? g_memdup2(&application, sizeof(application)) : NULL;
}

static bool is_settled(void *data, void *grant, GError **error)
{
    struct region_metrics *self = data;
    struct application *application = grant;

    application->account = account_open(self->totals, application->user, NULL, clock_now());
    if (!application->account) {
        g_autofree char *name = users_name(self->users, application->user);

        if (!name)
            return false;
        application->account = account_open(self->totals, application->user, name, clock_now());
    }
    application->reader = reader_new(application->memory, application->account, error);
    application->link.data = application;
    if (application->reader)
        g_queue_push_tail_link(&self->processes, &application->link);
    return true;
}

static void refresh(void *data)
{
    const struct region_metrics *self = data;
    const uint64_t now = clock_now();

    for (const GList *link = self->processes.head; link; link = link->next)
        reader_update(((struct application *)link->data)->reader, now);
}

static int fetch_sum(void *self, unsigned offset, unsigned instance, struct value *value)
{
    const struct region_total *region =
        totals_region(((struct region_metrics *)self)->totals, instance);

    value->atom.ull = G_STRUCT_MEMBER(uint64_t, region, offset);
    value->restarted_at = region->restarted_at;
    return !region->unread;
}

static int fetch_state(void *self, unsigned wants_level, unsigned instance, struct value *value)
{
    const struct region_total *region =
        totals_region(((struct region_metrics *)self)->totals, instance);

    value->atom.ul = wants_level ? region->user_only : region->holders;
    return PMDA_FETCH_STATIC;
}

static bool give_event(const struct event_total *event, enum extent extent, struct value *value)
{
    value->restarted_at = event->restarted_at;
    return event_total_value(event, extent, &value->atom.ull);
}

static int fetch_preset(void *data, unsigned argument, unsigned instance, struct value *value)
{
    const struct region_metrics *self = data;
    const struct event_total *event =
        totals_preset(self->totals, instance, argument / EXTENT_COUNT);

    return event && give_event(event, argument % EXTENT_COUNT, value);
}

static int fetch_other(void *data, unsigned extent, unsigned instance, struct value *value)
{
    const struct region_metrics *self = data;

    return give_event(totals_other(self->totals, instance), extent, value);
}

static int fetch_refusals(void *data, unsigned unused, unsigned instance, struct value *value)
{
    const struct region_metrics *self = data;

    (void)unused, (void)instance;
    value->atom.ull = totals_refusals(self->totals);
    return PMDA_FETCH_STATIC;
}

#define ENDED_CALLS                                                                                \
    "Summed over the ended calls of every thread and process, those that have exited too."
#define ALL_CALLS                                                                                  \
    "Summed over every thread and process, those that have exited too. It rises\n"                 \
    "during a call; the region's calls and events rise when that ends."
#define COUNTED                                                                                    \
    ENDED_CALLS "\nCorrected for multiplexing. There is no value unless the program's\n"           \
                "HWPERF_EVENTS has the event and the kernel counts it; its report says why not."
#define WITH " in each region, with the regions nested in it"
#define WITHOUT " in each region, without the regions nested in it"

/* clang-format off */
#define SUM(item, name, units, member, summary, help) \
    { item, name, KIND_COUNTER(units), DOMAIN_REGION, fetch_sum, \
      offsetof(struct region_total, member), summary, help }
#define PRESET_EXTENT(id, extent, name, summary) \
    { 100 + (id) * EXTENT_COUNT + (extent), name, KIND_COUNTER(UNITS_COUNT), DOMAIN_REGION, \
      fetch_preset, (id) * EXTENT_COUNT + (extent), summary, COUNTED }
/* `id` and `name` are those in builtin_events. */
#define PRESET(id, name, summary) \
    PRESET_EXTENT(id, INCLUSIVE, "region.inclusive." name, summary WITH), \
    PRESET_EXTENT(id, EXCLUSIVE, "region.exclusive." name, summary WITHOUT)
/* clang-format on */

static const struct metric metrics[] = {
    SUM(0, "region.calls", UNITS_COUNT, calls, "Calls of each region", ENDED_CALLS),
    SUM(1, "region.inclusive.time", UNITS_NANOSECONDS, time[INCLUSIVE], "Elapsed time" WITH,
        ALL_CALLS),
    SUM(2, "region.exclusive.time", UNITS_NANOSECONDS, time[EXCLUSIVE], "Elapsed time" WITHOUT,
        ALL_CALLS),
    PRESET(0, "cycles", "Core clock cycles"),
    PRESET(1, "instructions", "Instructions retired"),
    PRESET(2, "cache_misses", "Cache misses"),
    PRESET(3, "branch_misses", "Mispredicted branches"),
    PRESET(4, "tsc", "Time-stamp counter ticks while running"),
    PRESET(5, "aperf", "Cycles at the actual frequency"),
    PRESET(6, "mperf", "Cycles at the base frequency"),
    PRESET(7, "context_switches", "Context switches"),
    PRESET(8, "cpu_migrations", "Task migrations"),
    PRESET(9, "page_faults", "Page faults"),
    { 3, "region.other.inclusive", KIND_COUNTER(UNITS_COUNT), DOMAIN_REGION_EVENT, fetch_other,
      INCLUSIVE, "Any other event" WITH, COUNTED },
    { 4, "region.other.exclusive", KIND_COUNTER(UNITS_COUNT), DOMAIN_REGION_EVENT, fetch_other,
      EXCLUSIVE, "Any other event" WITHOUT, COUNTED },
    SUM(5, "region.mismatches", UNITS_COUNT, mismatches, "Unpaired ends and begins of each region",
        "Ends that did not name the innermost open region, and calls that were still open when\n"
        "their thread exited. Either is a fault in the program."),
    { 6, "region.processes", KIND_STATE, DOMAIN_REGION, fetch_state, false,
      "Running processes that have used each region",
      "At 0 the totals stay, until a limit makes the agent give their room to a new region." },
    { 7, "region.user_only", KIND_STATE, DOMAIN_REGION, fetch_state, true,
      "Whether each region's counts leave out the kernel",
      "1 if kernel.perf_event_paranoid let some process count only at user level, otherwise 0." },
    { 8, "region.refusals", KIND_COUNTER(UNITS_COUNT), DOMAIN_NONE, fetch_refusals, 0,
      "Times that a limit kept a region or a process out",
      "The agent tries again while the process runs. hwperf.source.reason names the limit." },
    { 0 },
};

static void open_source(void *data)
{
    struct region_metrics *self = data;
    const struct region_limits limits = {
        .instances = FULL_USERS * INSTANCES_PER_USER,
        .user_instances = INSTANCES_PER_USER,
        .user_instances_per_hour = INSTANCES_PER_USER,
        .bytes = FULL_USERS * BYTES_PER_USER,
        .user_bytes = BYTES_PER_USER,
    };

    self->users = users_new(self->context->tasks);
    self->totals = totals_new(self->context->domains, &self->context->gaps[SOURCE_REGIONS], limits);
}

static enum source_state state(void *data, GString *reason)
{
    const struct region_metrics *self = data;
    const char *problem = *self->context->socket_problem ? self->context->socket_problem : NULL;

    for (const GList *link = self->processes.head; link && !problem; link = link->next)
        if (reader_is_limited(((const struct application *)link->data)->reader))
            problem = totals_last_refusal(self->totals);
    if (problem)
        return because(SOURCE_FAILING, reason, "%s", problem);
    reason_add(reason, "processes using libhwperf: %u", self->processes.length);
    if (totals_last_refusal(self->totals))
        reason_add(reason, "; earlier, %s", totals_last_refusal(self->totals));
    return SOURCE_WORKING;
}

static void close_source(void *data)
{
    const struct region_metrics *self = data;

    totals_free(self->totals);
    users_free(self->users);
}

static const struct domain_type domains[] = {
    { DOMAIN_REGION, "Regions, as USER/PROGRAM/REGION", .grows_unannounced = true },
    { DOMAIN_REGION_EVENT, "Regions' events, as USER/PROGRAM/REGION/EVENT",
      .grows_unannounced = true },
    { 0 },
};

const struct source regions_source = {
    .name = "regions",
    .domains = domains,
    .offer = &(const struct offer){ GREETING_REGIONS, greet, part, is_settled },
    .metrics = metrics,
    .size = sizeof(struct region_metrics),
    .open = open_source,
    .refresh = refresh,
    .state = state,
    .close = close_source,
};
