#include "sources/regions/totals.h"

#include "sources/regions/allowance.h"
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

struct totals {
    struct region_limits limits;
    GHashTable *accounts; /* by uid */
    struct pool regions, events;
    size_t bytes;
    struct allowance inflow;

    uint64_t next_sweep;
    uint64_t refusals;
    char *last_refusal;
    struct gaps *gaps;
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

static void forget_event(void *subject, void *data)
{
    struct event_total *event = subject;

    event->region->account->instances--;
    ((struct totals *)data)->regions.elsewhere--;
    g_free(event);
}

static void forget_region(void *subject, void *data)
{
    struct region_total *region = subject;

    for (unsigned preset = 0; preset < NOT_A_PRESET; preset++)
        g_free(region->presets[preset]);
    for_each_pointer(struct event_total, event, region->others)
        pool_evict(&((struct totals *)data)->events, &event->entry);
    if (!region->holders)
        g_queue_unlink(&region->account->idle, &region->user_link);
    region->account->instances--;
    g_ptr_array_unref(region->others);
    g_free(region);
}

struct totals *totals_new(struct domains *domains, struct gaps *gaps, struct region_limits limits)
{
    struct totals *totals = g_new(struct totals, 1);

    *totals = (struct totals){
        .limits = limits,
        .gaps = gaps,
        .accounts = g_hash_table_new_full(NULL, NULL, NULL, account_free),
        .regions = { domains, DOMAIN_REGION, limits.instances, .forget = forget_region, totals },
        .events = { domains, DOMAIN_REGION_EVENT, .forget = forget_event, totals },
    };
    pool_init(&totals->regions);
    pool_init(&totals->events);
    return totals;
}

void totals_free(struct totals *totals)
{
    pool_clear(&totals->regions);
    pool_clear(&totals->events);
    g_hash_table_unref(totals->accounts);
    g_free(totals->last_refusal);
    g_free(totals);
}

/* Enough of either kind of total for a fetch. It accepts NULL. */
static void prefetch(const void *total)
{
    for (int at = 0; total && at < 3 * CACHE_LINE; at += CACHE_LINE)
        __builtin_prefetch((const char *)total + at);
}

static const void *subject_at(const struct pool *pool, unsigned number)
{
    prefetch(pool_at(pool, number + LOOK_AHEAD));
    return pool_at(pool, number);
}

const struct region_total *totals_region(const struct totals *totals, unsigned number)
{
    return subject_at(&totals->regions, number);
}

const struct event_total *totals_preset(const struct totals *totals, unsigned number,
                                        unsigned preset)
{
    const struct region_total *soon = pool_at(&totals->regions, number + LOOK_AHEAD / 2);

    prefetch(soon ? soon->presets[preset] : NULL);
    return totals_region(totals, number)->presets[preset];
}

const struct event_total *totals_other(const struct totals *totals, unsigned number)
{
    const struct event_total *soon = pool_at(&totals->events, number + LOOK_AHEAD / 2);

    __builtin_prefetch(soon ? soon->region : NULL);
    return subject_at(&totals->events, number);
}

uint64_t totals_refusals(const struct totals *totals)
{
    return totals->refusals;
}

const char *totals_last_refusal(const struct totals *totals)
{
    return totals->last_refusal;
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

struct account *account_open(struct totals *totals, uid_t user, const char *name, uint64_t now)
{
    if (now >= totals->next_sweep) {
        g_hash_table_foreach_remove(totals->accounts, is_spent, &now);
        totals->next_sweep = now + HOUR;
    }

    struct account *account = g_hash_table_lookup(totals->accounts, GUINT_TO_POINTER(user));
    if (!account && !name)
        return NULL;
    if (!account) {
        account = g_memdup2(&(struct account){ totals, g_strdup(name) }, sizeof(struct account));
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

/* Makes room for one more instance, at the user's own cost where there is a choice. */
static bool admit(struct account *account, uint64_t now)
{
    struct totals *totals = account->totals;
    const struct region_limits *limits = &totals->limits;
    const bool user_full = account->instances >= limits->user_instances;
    const bool full = user_full || pool_is_full(&totals->regions);
    struct region_total *victim = g_queue_peek_head(
        user_full || account->idle.length ? &account->idle : &totals->regions.idle);

    if (full && !victim)
        return user_full ? refuse(account, limits->user_instances, "instances for one user")
                         : refuse(account, limits->instances, "instances");
    if (!allowance_spend(&account->new_instances, 1, limits->user_instances_per_hour, HOUR, now))
        return refuse(account, limits->user_instances_per_hour, "new names an hour");
    if (full)
        pool_evict(&totals->regions, &victim->entry);
    account->instances++;

    return true;
}

struct region_total *region_hold(struct account *account, const char *name, uint64_t now)
{
    struct pool *regions = &account->totals->regions;
    g_autofree char *full_name = g_strconcat(account->name, "/", name, NULL);
    const struct pool_entry key = pool_key(regions, full_name);
    struct region_total *region = pool_find(regions, &key);

    if (region && !region->holders++) {
        g_queue_unlink(&region->account->idle, &region->user_link);
        pool_set_idle(regions, &region->entry, false);
    }
    if (region || !admit(account, now))
        return region;
    region = g_new(struct region_total, 1);
    *region = (struct region_total){
        .account = account,
        .entry = key,
        .holders = 1,
        .user_link = { .data = region },
        .others = g_ptr_array_new(),
    };
    pool_add(regions, &region->entry, region);
    return region;
}

void region_release(struct region_total *region)
{
    if (--region->holders)
        return;
    g_queue_push_tail_link(&region->account->idle, &region->user_link);
    pool_set_idle(&region->account->totals->regions, &region->entry, true);
}

struct event_total *region_event(struct region_total *region, const char *spec, unsigned preset,
                                 uint64_t now)
{
    struct totals *totals = region->account->totals;

    if (preset != NOT_A_PRESET)
        return region->presets[preset] =
                   region->presets[preset]
                       ?: g_memdup2(&(struct event_total){ region }, sizeof(struct event_total));

    g_autofree char *name = g_strconcat(region->entry.name, "/", spec, NULL);
    const struct pool_entry key = pool_key(&totals->events, name);
    struct event_total *event = pool_find(&totals->events, &key);
    if (event)
        return event;
    if (region->others->len >= EVENTS_PER_REGION) {
        refuse(region->account, EVENTS_PER_REGION, "events for one region");
        return NULL;
    }
    if (!admit(region->account, now))
        return NULL;
    event = g_memdup2(&(struct event_total){ region, .entry = key }, sizeof(struct event_total));
    pool_add(&totals->events, &event->entry, event);
    totals->regions.elsewhere++;
    g_ptr_array_add(region->others, event);
    return event;
}

void event_total_restart(struct event_total *event, uint64_t since, uint64_t now)
{
    for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
        event->tallies[extent].total = 0;
    event->restarted_at = now;
    gaps_add(event->region->account->totals->gaps, now - MIN(since, now), now);
}

void region_restart(struct region_total *region, uint64_t since, uint64_t now)
{
    region->calls = region->mismatches = region->time[INCLUSIVE] = region->time[EXCLUSIVE] = 0;
    region->restarted_at = now;
    gaps_add(region->account->totals->gaps, now - MIN(since, now), now);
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
