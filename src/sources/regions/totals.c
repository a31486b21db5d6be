#include "sources/regions/totals.h"

#include "sources/regions/allowance.h"
#include "sources/regions/users.h"
#include "util/clock.h"
#include "util/each.h"

#define HOUR (3600 * SECOND)
#define STARVED_AFTER SECOND
#define EVENTS_PER_REGION 64

/* Connecting the same large memory again and again must not keep the agent from pmcd. */
#define INFLOW_WINDOW (5 * SECOND)
#define INFLOW_FACTOR 2

/* A fetch takes instances in order. With many, its time would go on cache misses. */
#define LOOK_AHEAD 16

/* One domain's subjects, each at its number modulo the size. */
struct roster {
    const void **subjects;
    unsigned mask;
    unsigned next_number;
};

struct totals {
    struct domains *domains;
    struct region_limits limits;
    GHashTable *accounts; /* by uid */
    GHashTable *regions;  /* by name */
    GQueue idle;          /* longest idle first */
    unsigned instances;
    struct roster region_roster, event_roster;
    size_t bytes;
    struct allowance inflow;
    struct allowance lookups;
    uint64_t next_sweep;
    uint64_t refusals;
    char *last_refusal;
    struct gaps gaps;
};

struct account {
    struct totals *totals;
    char *name; /* encoded */
    unsigned processes;
    GQueue idle;
    unsigned instances;
    size_t bytes;
    struct allowance new_instances;
    struct allowance inflow;
};

static void account_free(void *data)
{
    struct account *account = data;

    g_free(account->name);
    g_free(account);
}

static void event_free(void *data)
{
    struct event_total *event = data;

    g_free(event->spec);
    g_free(event);
}

static void region_free(void *data)
{
    struct region_total *region = data;

    for (unsigned preset = 0; preset < NOT_A_PRESET; preset++)
        g_free(region->presets[preset]);
    g_ptr_array_unref(region->others);
    g_free(region->name);
    g_free(region);
}

static struct roster roster_for(unsigned instances)
{
    const unsigned size = 1U << g_bit_storage(instances);

    /* A client that outlives the agent must not find another region under its number. */
    return (struct roster){ g_new0(const void *, size), size - 1, g_random_int() };
}

static const void **place_of(const struct roster *roster, unsigned number)
{
    return &roster->subjects[number & roster->mask];
}

struct totals *totals_new(struct domains *domains, struct region_limits limits)
{
    struct totals *totals = g_new(struct totals, 1);

    *totals = (struct totals){
        .domains = domains,
        .limits = limits,
        .accounts = g_hash_table_new_full(NULL, NULL, NULL, account_free),
        .regions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, region_free),
        .region_roster = roster_for(limits.instances),
        .event_roster = roster_for(limits.instances),
    };
    return totals;
}

void totals_free(struct totals *totals)
{
    domain_empty(totals->domains, DOMAIN_REGION);
    domain_empty(totals->domains, DOMAIN_REGION_EVENT);
    g_hash_table_unref(totals->regions);
    g_hash_table_unref(totals->accounts);
    g_free(totals->region_roster.subjects);
    g_free(totals->event_roster.subjects);
    g_free(totals->last_refusal);
    g_free(totals);
}

/* Enough of either kind of total for a fetch. It accepts NULL. */
static void prefetch(const void *total)
{
    for (int at = 0; total && at < 3 * CACHE_LINE; at += CACHE_LINE)
        __builtin_prefetch((const char *)total + at);
}

static const void *subject_at(const struct roster *roster, unsigned number)
{
    prefetch(*place_of(roster, number + LOOK_AHEAD));
    return *place_of(roster, number);
}

const struct region_total *totals_region(const struct totals *totals, unsigned number)
{
    return subject_at(&totals->region_roster, number);
}

const struct event_total *totals_preset(const struct totals *totals, unsigned number,
                                        unsigned preset)
{
    const struct region_total *soon = *place_of(&totals->region_roster, number + LOOK_AHEAD / 2);

    prefetch(soon ? soon->presets[preset] : NULL);
    return totals_region(totals, number)->presets[preset];
}

const struct event_total *totals_other(const struct totals *totals, unsigned number)
{
    const struct event_total *soon = *place_of(&totals->event_roster, number + LOOK_AHEAD / 2);

    __builtin_prefetch(soon ? soon->region : NULL);
    return subject_at(&totals->event_roster, number);
}

uint64_t totals_refusals(const struct totals *totals)
{
    return totals->refusals;
}

const char *totals_last_refusal(const struct totals *totals)
{
    return totals->last_refusal;
}

const struct gaps *totals_gaps(const struct totals *totals)
{
    return &totals->gaps;
}

static bool refuse(const struct account *account, size_t limit, const char *what)
{
    struct totals *totals = account->totals;

    totals->refusals++;
    g_free(totals->last_refusal);
    totals->last_refusal =
        g_strdup_printf("%s met the limit of %zu %s", account->name, limit, what);
    return false;
}

static gboolean is_spent(void *user, void *data, void *now)
{
    const struct account *account = data;

    (void)user;
    return !account->processes && !account->instances &&
           *(const uint64_t *)now >= MAX(account->new_instances.renewal, account->inflow.renewal);
}

struct account *account_open(struct totals *totals, uid_t user, uint64_t now)
{
    if (now >= totals->next_sweep) {
        g_hash_table_foreach_remove(totals->accounts, is_spent, &now);
        totals->next_sweep = now + HOUR;
    }

    struct account *account = g_hash_table_lookup(totals->accounts, GUINT_TO_POINTER(user));
    if (!account) {
        account = g_new(struct account, 1);
        *account = (struct account){ totals, user_name(user, &totals->lookups, now) };
        g_hash_table_insert(totals->accounts, GUINT_TO_POINTER(user), account);
    }
    account->processes++;
    return account;
}

void account_close(struct account *account)
{
    account->processes--;
}

bool account_charge(struct account *account, size_t bytes, uint64_t now)
{
    struct totals *totals = account->totals;
    const struct region_limits *limits = &totals->limits;

    if (account->bytes + bytes > limits->user_bytes)
        return refuse(account, limits->user_bytes, "bytes of regions for one user");
    if (totals->bytes + bytes > limits->bytes)
        return refuse(account, limits->bytes, "bytes of regions");
    if (!allowance_spend(&account->inflow, bytes, INFLOW_FACTOR * limits->user_bytes, INFLOW_WINDOW,
                         now) ||
        !allowance_spend(&totals->inflow, bytes, INFLOW_FACTOR * limits->bytes, INFLOW_WINDOW, now))
        return refuse(account, INFLOW_FACTOR * limits->user_bytes, "new bytes in five seconds");
    account->bytes += bytes;
    totals->bytes += bytes;
    return true;
}

void account_refund(struct account *account, size_t bytes)
{
    account->bytes -= bytes;
    account->totals->bytes -= bytes;
}

static void leave_idle(struct region_total *region)
{
    g_queue_unlink(&region->account->idle, &region->user_link);
    g_queue_unlink(&region->account->totals->idle, &region->idle_link);
}

static struct roster *roster_of(struct totals *totals, enum domain_id domain)
{
    return domain == DOMAIN_REGION ? &totals->region_roster : &totals->event_roster;
}

static void unlist(struct account *account, enum domain_id domain, unsigned number)
{
    *place_of(roster_of(account->totals, domain), number) = NULL;
    domain_remove(account->totals->domains, domain, number);
    account->instances--;
    account->totals->instances--;
}

static void evict(struct region_total *region)
{
    leave_idle(region);
    for_each_pointer(const struct event_total, event, region->others)
        unlist(region->account, DOMAIN_REGION_EVENT, event->number);
    unlist(region->account, DOMAIN_REGION, region->number);
    g_hash_table_remove(region->account->totals->regions, region->name);
}

/* Makes room for one more instance, at the user's own cost where there is a choice. */
static bool admit(struct account *account, uint64_t now)
{
    struct totals *totals = account->totals;
    const struct region_limits *limits = &totals->limits;
    const bool user_full = account->instances >= limits->user_instances;
    const bool full = user_full || totals->instances >= limits->instances;
    struct region_total *victim =
        g_queue_peek_head(user_full || account->idle.length ? &account->idle : &totals->idle);

    if (full && !victim)
        return user_full ? refuse(account, limits->user_instances, "instances for one user")
                         : refuse(account, limits->instances, "instances");
    if (!allowance_spend(&account->new_instances, 1, limits->user_instances_per_hour, HOUR, now))
        return refuse(account, limits->user_instances_per_hour, "new names an hour");
    if (full)
        evict(victim);
    account->instances++;
    totals->instances++;
    return true;
}

static unsigned list(struct totals *totals, enum domain_id domain, const char *name,
                     const void *subject)
{
    struct roster *roster = roster_of(totals, domain);
    unsigned number;

    do
        number = roster->next_number++ & INT_MAX;
    while (*place_of(roster, number));
    *place_of(roster, number) = subject;
    domain_add(totals->domains, domain, number, name, NO_LABELS, subject);
    return number;
}

struct region_total *region_hold(struct account *account, const char *name, uint64_t now)
{
    g_autofree char *full_name = g_strconcat(account->name, "/", name, NULL);
    struct region_total *region = g_hash_table_lookup(account->totals->regions, full_name);

    if (region) {
        if (!region->holders++)
            leave_idle(region);
        return region;
    }
    if (!admit(account, now))
        return NULL;
    region = g_new(struct region_total, 1);
    *region = (struct region_total){
        .account = account,
        .name = g_steal_pointer(&full_name),
        .holders = 1,
        .user_link = { .data = region },
        .idle_link = { .data = region },
        .others = g_ptr_array_new_with_free_func(event_free),
    };
    region->number = list(account->totals, DOMAIN_REGION, region->name, region);
    g_hash_table_insert(account->totals->regions, region->name, region);
    return region;
}

void region_release(struct region_total *region)
{
    if (--region->holders)
        return;
    g_queue_push_tail_link(&region->account->idle, &region->user_link);
    g_queue_push_tail_link(&region->account->totals->idle, &region->idle_link);
}

static struct event_total *event_new(const struct region_total *region, const char *spec)
{
    struct event_total *event = g_new(struct event_total, 1);

    *event = (struct event_total){ .region = region, .spec = g_strdup(spec) };
    return event;
}

struct event_total *region_event(struct region_total *region, const char *spec, unsigned preset,
                                 uint64_t now)
{
    if (preset != NOT_A_PRESET)
        return region->presets[preset] = region->presets[preset] ?: event_new(region, NULL);
    for_each_pointer(struct event_total, event, region->others)
        if (g_str_equal(event->spec, spec))
            return event;
    if (region->others->len >= EVENTS_PER_REGION) {
        refuse(region->account, EVENTS_PER_REGION, "events for one region");
        return NULL;
    }
    if (!admit(region->account, now))
        return NULL;

    g_autofree char *name = g_strconcat(region->name, "/", spec, NULL);
    struct event_total *event = event_new(region, spec);
    event->number = list(region->account->totals, DOMAIN_REGION_EVENT, name, event);
    g_ptr_array_add(region->others, event);
    return event;
}

void event_total_restart(struct event_total *event, uint64_t since, uint64_t now)
{
    for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
        event->tallies[extent].total = 0;
    event->restarted_at = now;
    gaps_add(&event->region->account->totals->gaps, now - MIN(since, now), now);
}

void region_restart(struct region_total *region, uint64_t since, uint64_t now)
{
    region->calls = region->mismatches = region->time[INCLUSIVE] = region->time[EXCLUSIVE] = 0;
    region->restarted_at = now;
    gaps_add(&region->account->totals->gaps, now - MIN(since, now), now);
    for (unsigned preset = 0; preset < NOT_A_PRESET; preset++)
        if (region->presets[preset])
            event_total_restart(region->presets[preset], since, now);
    for_each_pointer(struct event_total, event, region->others)
        event_total_restart(event, since, now);
}

static double ratio_of(struct interval interval)
{
    return interval.running ? MAX(1, (double)interval.enabled / (double)interval.running) : 0;
}

/* Only the application can read its counters, so past shares are all there is to judge by. */
void event_total_add(struct event_total *event, enum extent extent, struct interval earlier,
                     struct interval interval, fixed_point scale, uint64_t now)
{
    struct tally *tally = &event->tallies[extent];
    const struct interval pending = { .enabled = tally->carried.enabled + interval.enabled,
                                      .running = tally->carried.running + interval.running };
    const double known = MAX(event->ratios[extent], ratio_of(earlier));
    const double usual = known > 0 ? known : ratio_of(pending);

    if (interval_unexplained(pending, usual) > STARVED_AFTER) {
        tally_carry(tally, interval);
        tally_forget_carried(tally, scale);
        event_total_restart(event, now - MIN(now, interval_missed(pending, usual)), now);
        event->starved = true;
    } else {
        tally_add(tally, interval, scale);
    }
    if (interval.running && !tally->carried.enabled) {
        event->ratios[extent] = ratio_of(pending);
        event->starved = false;
    }
}

bool event_total_value(const struct event_total *event, enum extent extent, uint64_t *value)
{
    const struct tally *tally = &event->tallies[extent];
    const bool starved = event->starved && (event->region->holders || !tally->raw.running);

    *value = tally_total(tally);
    return event->counted && !event->lacking && !event->region->unread && !starved &&
           tally_is_estimate(tally);
}
