#include "sources/sampling/breakdown.h"

#include "sources/sampling/protocol.h"
#include "util/clock.h"

enum { NUMBER_OTHER, NUMBER_UNKNOWN };

#define CONTENDERS 256
#define CANDIDATES 16 /* for eviction: those that were seen longest ago */
#define DISPLACING_FACTOR 16

struct portion {
    struct pool_entry entry;
    uint64_t value;
    uint64_t at_round, at_previous_round; /* its value when they began */
    uint64_t seen_at;
};

/* A name that found no room. Its weight is net of the others that hash to its slot. */
struct contender {
    unsigned hash;
    uint64_t weight;
};

struct breakdown {
    struct pool pool; /* all of its entries count as idle, in the order of their last sample */
    uint64_t idle;
    uint64_t other, unknown, evicted;
    uint64_t round_end; /* a round lasts `idle` */
    struct contender contenders[CONTENDERS];
};

static void forget(void *subject, void *data)
{
    ((struct breakdown *)data)->evicted += ((const struct portion *)subject)->value;
    g_free(subject);
}

struct breakdown *breakdown_new(struct domains *domains, unsigned domain)
{
    struct breakdown *breakdown = g_new0(struct breakdown, 1);

    breakdown->pool = (struct pool){ domains, domain, .forget = forget, breakdown };
    pool_init(&breakdown->pool);
    domain_add(domains, domain, NUMBER_OTHER, OTHER_NAME, NULL, NULL);
    domain_add(domains, domain, NUMBER_UNKNOWN, UNKNOWN_NAME, NULL, NULL);
    return breakdown;
}

void breakdown_free(struct breakdown *breakdown)
{
    if (breakdown)
        pool_clear(&breakdown->pool);
    g_free(breakdown);
}

void breakdown_set_bounds(struct breakdown *breakdown, unsigned limit, uint64_t idle)
{
    if (idle != breakdown->idle)
        breakdown->round_end = 0;
    breakdown->pool.limit = limit;
    breakdown->idle = idle;
    while (breakdown->pool.idle.length > limit)
        pool_evict(&breakdown->pool,
                   &((struct portion *)g_queue_peek_head(&breakdown->pool.idle))->entry);
}

static void end_round(struct breakdown *breakdown, uint64_t now)
{
    for (const GList *link = breakdown->pool.idle.head; link; link = link->next) {
        struct portion *portion = link->data;

        portion->at_previous_round = portion->at_round;
        portion->at_round = portion->value;
    }
    for (unsigned i = 0; i < CONTENDERS; i++)
        breakdown->contenders[i].weight = 0;
    breakdown->round_end = now + breakdown->idle;
}

/* Returns a lower bound on what the name has weighed in this round. */
static uint64_t contend(struct breakdown *breakdown, unsigned hash, uint64_t weight)
{
    struct contender *contender = &breakdown->contenders[hash % CONTENDERS];

    if (contender->hash == hash)
        contender->weight += weight;
    else if (contender->weight >= weight)
        contender->weight -= weight;
    else
        *contender = (struct contender){ hash, weight - contender->weight };
    return MAX(weight, contender->hash == hash ? contender->weight : 0);
}

/* Names that get a sample now and then must not keep a hot one out, so they count as idle too. */
static bool make_room(struct breakdown *breakdown, unsigned hash, uint64_t weight, uint64_t now)
{
    if (!pool_is_full(&breakdown->pool))
        return true;

    const uint64_t claim = contend(breakdown, hash, weight) / DISPLACING_FACTOR;
    const GList *link = breakdown->pool.idle.head;
    for (unsigned i = 0; link && i < CANDIDATES; i++, link = link->next) {
        struct portion *portion = link->data;
        const uint64_t quiet = now - portion->seen_at;

        if (quiet >= breakdown->idle ||
            (quiet >= SECOND && claim >= portion->value - portion->at_previous_round)) {
            pool_evict(&breakdown->pool, &portion->entry);
            return true;
        }
    }
    return false;
}

void breakdown_add(struct breakdown *breakdown, const char *name, uint64_t weight, uint64_t now)
{
    if (!*name || g_str_equal(name, UNKNOWN_NAME)) {
        breakdown->unknown += weight;
        return;
    }
    if (now >= breakdown->round_end)
        end_round(breakdown, now);

    const struct pool_entry key = pool_key(&breakdown->pool, name);
    struct portion *portion = pool_find(&breakdown->pool, &key);
    if (!portion && make_room(breakdown, key.hash, weight, now)) {
        portion = g_memdup2(&(struct portion){ .entry = key }, sizeof(struct portion));
        pool_add(&breakdown->pool, &portion->entry, portion);
    } else if (!portion) {
        breakdown->other += weight;
        return;
    }
    portion->value += weight;
    portion->seen_at = now;
    pool_set_idle(&breakdown->pool, &portion->entry, true);
}

void breakdown_restart(struct breakdown *breakdown)
{
    for (const GList *link = breakdown->pool.idle.head; link; link = link->next) {
        struct portion *portion = link->data;

        /* What it has weighed lately stays the same, modulo 2^64. */
        portion->at_round -= portion->value;
        portion->at_previous_round -= portion->value;
        portion->value = 0;
    }
    breakdown->other = breakdown->unknown = breakdown->evicted = 0;
}

bool breakdown_value(const struct breakdown *breakdown, unsigned instance, uint64_t *value)
{
    const struct portion *portion = pool_at(&breakdown->pool, instance);

    if (instance <= NUMBER_UNKNOWN)
        *value = instance == NUMBER_OTHER ? breakdown->other : breakdown->unknown;
    else if (portion && portion->entry.number == instance)
        *value = portion->value;
    else
        return false;
    return true;
}

uint64_t breakdown_evicted(const struct breakdown *breakdown)
{
    return breakdown->evicted;
}
