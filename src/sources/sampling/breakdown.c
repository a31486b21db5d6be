#include "sources/sampling/breakdown.h"

#include "sources/sampling/protocol.h"
#include "util/clock.h"

#include <string.h>

enum { NUMBER_OTHER, NUMBER_UNKNOWN };

enum detail { DETAIL_WHOLE, DETAIL_FUNCTION, DETAIL_COMMAND, DETAILS };

#define CONTENDERS 256
#define CANDIDATES 16 /* for eviction: those that were seen longest ago */
#define DISPLACING_FACTOR 16

/* The share of the limits that each level of detail has. */
static const unsigned divisors[DETAILS] = { 1, 2, 8 };

struct portion {
    struct pool_entry entry;
    uint64_t value;
    uint64_t at_round, at_previous_round; /* its value when they began */
    uint64_t born_at, seen_at;
    enum detail detail;
    unsigned name_size;
};

/* A name that found no room. Its weight is net of the others that hash to its slot. */
struct contender {
    unsigned hash;
    uint64_t weight;
};

struct breakdown {
    struct pool pool; /* all of its entries count as idle, in the order of their last sample */
    uint64_t idle;
    unsigned counts[DETAILS];
    size_t name_bytes[DETAILS];
    uint64_t other, unknown, evicted;
    uint64_t round_end; /* a round lasts `idle` */
    struct contender contenders[CONTENDERS];
};

static void forget(void *subject, void *data)
{
    struct breakdown *breakdown = data;
    const struct portion *portion = subject;

    breakdown->evicted += portion->value;
    breakdown->counts[portion->detail]--;
    breakdown->name_bytes[portion->detail] -= portion->name_size;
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

static unsigned limit_of(const struct breakdown *breakdown, enum detail detail)
{
    return breakdown->pool.limit / divisors[detail];
}

static bool has_room(const struct breakdown *breakdown, enum detail detail)
{
    return breakdown->counts[detail] < limit_of(breakdown, detail) &&
           breakdown->name_bytes[detail] < BREAKDOWN_NAME_BYTES / divisors[detail];
}

void breakdown_set_bounds(struct breakdown *breakdown, unsigned limit, uint64_t idle)
{
    if (idle != breakdown->idle)
        breakdown->round_end = 0;
    breakdown->pool.limit = limit;
    breakdown->idle = idle;
    for (const GList *link = breakdown->pool.idle.head; link;) {
        struct portion *portion = link->data;

        link = link->next;
        if (breakdown->counts[portion->detail] > limit_of(breakdown, portion->detail))
            pool_evict(&breakdown->pool, &portion->entry);
    }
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
static bool make_room(struct breakdown *breakdown, enum detail detail, unsigned hash,
                      uint64_t weight, uint64_t now)
{
    if (has_room(breakdown, detail))
        return true;

    const uint64_t claim = contend(breakdown, hash, weight) / DISPLACING_FACTOR;
    const GList *link = breakdown->pool.idle.head;
    for (unsigned i = 0; link && i < CANDIDATES; i++) {
        struct portion *portion = link->data;
        const uint64_t quiet = now - portion->seen_at;
        const bool is_rival = portion->detail == detail;

        link = link->next;
        if (quiet >= breakdown->idle ||
            (is_rival && quiet >= SECOND && claim >= portion->value - portion->at_previous_round)) {
            pool_evict(&breakdown->pool, &portion->entry);
            if (has_room(breakdown, detail))
                return true;
        }
    }
    return false;
}

/* False if the name finds no room. */
static bool try_adding(struct breakdown *breakdown, enum detail detail, const char *name,
                       uint64_t weight, uint64_t now)
{
    if (!*name || g_str_equal(name, UNKNOWN_NAME)) {
        breakdown->unknown += weight;
        return true;
    }
    if (now >= breakdown->round_end)
        end_round(breakdown, now);

    const struct pool_entry key = pool_key(&breakdown->pool, name);
    struct portion *portion = pool_find(&breakdown->pool, &key);
    if (!portion) {
        if (!make_room(breakdown, detail, key.hash, weight, now))
            return false;
        portion = g_memdup2(
            &(struct portion){
                .entry = key, .born_at = now, .detail = detail, (unsigned)strlen(name) },
            sizeof(struct portion));
        pool_add(&breakdown->pool, &portion->entry, portion);
        breakdown->counts[detail]++;
        breakdown->name_bytes[detail] += portion->name_size;
    }
    portion->value += weight;
    portion->seen_at = now;
    pool_set_idle(&breakdown->pool, &portion->entry, true);
    return true;
}

void breakdown_add(struct breakdown *breakdown, const char *name, uint64_t weight, uint64_t now)
{
    if (!try_adding(breakdown, DETAIL_WHOLE, name, weight, now))
        breakdown->other += weight;
}

void breakdown_add_stack(struct breakdown *breakdown, const char *stack, uint64_t weight,
                         uint64_t now)
{
    if (try_adding(breakdown, DETAIL_WHOLE, stack, weight, now))
        return;

    g_autofree char *command =
        g_strdup_printf("%.*s," TRUNCATED_NAME, (int)strcspn(stack, ","), stack);
    g_autofree char *function = g_strconcat(command, strrchr(stack, ','), NULL);
    if (!try_adding(breakdown, DETAIL_FUNCTION, function, weight, now) &&
        !try_adding(breakdown, DETAIL_COMMAND, command, weight, now))
        breakdown->other += weight;
}

uint64_t breakdown_birth(const struct breakdown *breakdown, unsigned instance)
{
    const struct portion *portion = pool_at(&breakdown->pool, instance);

    return portion && portion->entry.number == instance ? portion->born_at : 0;
}

void breakdown_evict_all(struct breakdown *breakdown)
{
    for (struct portion *portion; (portion = g_queue_peek_head(&breakdown->pool.idle));)
        pool_evict(&breakdown->pool, &portion->entry);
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
