#include "sources/sampling/breakdown.h"

#include "sources/sampling/protocol.h"
#include "util/clock.h"
#include "util/hash.h"

#include <string.h>

enum { NUMBER_OTHER, NUMBER_UNKNOWN, FIRST_NUMBER };

#define CONTENDERS 256
#define CANDIDATES 16 /* for eviction: those that were seen longest ago */
#define DISPLACING_FACTOR 16

struct name {
    const char *text;
    unsigned hash;
};

struct share {
    struct name name;
    GList link; /* in by_age */
    unsigned number;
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
    struct domains *domains;
    enum domain_id domain;
    unsigned limit;
    uint64_t idle;
    GHashTable *by_name; /* a set of shares */
    uint64_t seed;
    GQueue by_age;
    struct share other, unknown;
    uint64_t evicted;
    unsigned next_number;
    uint64_t round_end; /* a round lasts `idle` */
    struct contender contenders[CONTENDERS];
};

static unsigned hash_name(const void *name)
{
    return ((const struct name *)name)->hash;
}

static gboolean equal_names(const void *left, const void *right)
{
    return g_str_equal(((const struct name *)left)->text, ((const struct name *)right)->text);
}

struct breakdown *breakdown_new(struct domains *domains, enum domain_id domain)
{
    struct breakdown *breakdown = g_new0(struct breakdown, 1);

    breakdown->domains = domains;
    breakdown->domain = domain;
    breakdown->by_name = g_hash_table_new(hash_name, equal_names);
    breakdown->seed = (uint64_t)g_random_int() << 32 | g_random_int();
    /* A client that outlives the agent must not take a new name for one that it knows. */
    breakdown->next_number = (unsigned)g_random_int_range(FIRST_NUMBER, INT_MAX / 2);
    domain_add(domains, domain, NUMBER_OTHER, OTHER_NAME, NO_LABELS, &breakdown->other);
    domain_add(domains, domain, NUMBER_UNKNOWN, UNKNOWN_NAME, NO_LABELS, &breakdown->unknown);
    return breakdown;
}

static void evict(struct breakdown *breakdown, struct share *share)
{
    breakdown->evicted += share->value;
    domain_remove(breakdown->domains, breakdown->domain, share->number);
    g_hash_table_remove(breakdown->by_name, share);
    g_queue_unlink(&breakdown->by_age, &share->link);
    g_free(share);
}

void breakdown_free(struct breakdown *breakdown)
{
    if (!breakdown)
        return;
    breakdown_set_bounds(breakdown, 0, 0);
    domain_empty(breakdown->domains, breakdown->domain);
    g_hash_table_unref(breakdown->by_name);
    g_free(breakdown);
}

void breakdown_set_bounds(struct breakdown *breakdown, unsigned limit, uint64_t idle)
{
    if (idle != breakdown->idle)
        breakdown->round_end = 0;
    breakdown->limit = limit;
    breakdown->idle = idle;
    while (breakdown->by_age.length > limit)
        evict(breakdown, g_queue_peek_head(&breakdown->by_age));
}

static struct share *admit(struct breakdown *breakdown, struct name name)
{
    const size_t size = strlen(name.text) + 1;
    struct share *share = g_malloc(sizeof(*share) + size);

    *share = (struct share){ .link.data = share,
                             .name = { memcpy(share + 1, name.text, size), name.hash } };
    do {
        share->number = breakdown->next_number;
        breakdown->next_number = share->number == INT_MAX ? FIRST_NUMBER : share->number + 1;
    } while (domain_subject(breakdown->domains, breakdown->domain, share->number));
    domain_add(breakdown->domains, breakdown->domain, share->number, name.text, NO_LABELS, share);
    g_hash_table_add(breakdown->by_name, share);
    return share;
}

static void end_round(struct breakdown *breakdown, uint64_t now)
{
    for (const GList *link = breakdown->by_age.head; link; link = link->next) {
        struct share *share = link->data;

        share->at_previous_round = share->at_round;
        share->at_round = share->value;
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
    if (breakdown->by_age.length < breakdown->limit)
        return true;

    const uint64_t claim = contend(breakdown, hash, weight) / DISPLACING_FACTOR;
    const GList *link = breakdown->by_age.head;
    for (unsigned i = 0; link && i < CANDIDATES; i++, link = link->next) {
        struct share *share = link->data;
        const uint64_t quiet = now - share->seen_at;

        if (quiet >= breakdown->idle ||
            (quiet >= SECOND && claim >= share->value - share->at_previous_round)) {
            evict(breakdown, share);
            return true;
        }
    }
    return false;
}

void breakdown_add(struct breakdown *breakdown, const char *name, uint64_t weight, uint64_t now)
{
    if (!*name || g_str_equal(name, UNKNOWN_NAME)) {
        breakdown->unknown.value += weight;
        return;
    }
    if (now >= breakdown->round_end)
        end_round(breakdown, now);

    const struct name key = { name, hash_bytes(name, strlen(name), breakdown->seed) };
    struct share *share = g_hash_table_lookup(breakdown->by_name, &key);
    if (share) {
        g_queue_unlink(&breakdown->by_age, &share->link);
    } else if (make_room(breakdown, key.hash, weight, now)) {
        share = admit(breakdown, key);
    } else {
        breakdown->other.value += weight;
        return;
    }
    share->value += weight;
    share->seen_at = now;
    g_queue_push_tail_link(&breakdown->by_age, &share->link);
}

void breakdown_restart(struct breakdown *breakdown)
{
    for (const GList *link = breakdown->by_age.head; link; link = link->next) {
        struct share *share = link->data;

        /* What it has weighed lately stays the same, modulo 2^64. */
        share->at_round -= share->value;
        share->at_previous_round -= share->value;
        share->value = 0;
    }
    breakdown->other.value = breakdown->unknown.value = breakdown->evicted = 0;
}

bool breakdown_value(const struct breakdown *breakdown, unsigned instance, uint64_t *value)
{
    const struct share *share = domain_subject(breakdown->domains, breakdown->domain, instance);

    if (share)
        *value = share->value;
    return share != NULL;
}

uint64_t breakdown_evicted(const struct breakdown *breakdown)
{
    return breakdown->evicted;
}
