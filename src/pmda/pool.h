/* A bounded instance domain whose names come and go. The longest idle give way to new ones. */
#pragma once

#include "pmda/domains.h"

#define POOL_FIRST_NUMBER 16 /* lower ones are free for instances that stay */

/* A member of each subject. */
struct pool_entry {
    const char *name;
    unsigned hash, number;
    GList link; /* its data is the subject */
    bool is_idle;
};

struct pool {
    struct domains *domains;
    unsigned domain;
    unsigned limit;
    unsigned elsewhere; /* instances of other domains that count toward the limit */
    void (*forget)(void *subject, void *data); /* frees one that has been evicted */
    void *data;

    /* The rest is the pool's own. */
    GHashTable *by_name;
    uint64_t seed;
    GQueue idle;     /* longest idle first */
    void **subjects; /* each at its number modulo the size */
    unsigned mask, next_number;
};

/* Call it once the first members are set. */
void pool_init(struct pool *pool);

/* Evicts every subject, idle or not. */
void pool_clear(struct pool *pool);

static inline bool pool_is_full(const struct pool *pool)
{
    return g_hash_table_size(pool->by_name) + pool->elsewhere >= pool->limit;
}

/* For finding and adding. The hash has a random seed, since other users choose the names. */
struct pool_entry pool_key(const struct pool *pool, const char *name);

/* The subject of that name, or NULL. */
void *pool_find(const struct pool *pool, const struct pool_entry *key);

/* Gives a subject, whose entry is a key, a new number. The caller has made room. */
void pool_add(struct pool *pool, struct pool_entry *entry, void *subject);

/* Only an idle one is offered for eviction. Saying it again makes it the newest of those. */
void pool_set_idle(struct pool *pool, struct pool_entry *entry, bool is_idle);

void pool_evict(struct pool *pool, struct pool_entry *entry);

/* For the number of an instance that is in the domain. For any other, some subject or NULL. */
static inline void *pool_at(const struct pool *pool, unsigned number)
{
    return pool->subjects[number & pool->mask];
}
