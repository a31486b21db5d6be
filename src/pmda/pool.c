#include "pmda/pool.h"

#include "util/hash.h"

static unsigned hash_entry(const void *entry)
{
    return ((const struct pool_entry *)entry)->hash;
}

static gboolean equal_entries(const void *left, const void *right)
{
    return g_str_equal(((const struct pool_entry *)left)->name,
                       ((const struct pool_entry *)right)->name);
}

void pool_init(struct pool *pool)
{
    pool->by_name = g_hash_table_new(hash_entry, equal_entries);
    pool->seed = (uint64_t)g_random_int() << 32 | g_random_int();
    pool->subjects = g_new0(void *, 1);
    /* A client that outlives the agent must not take a new name for one that it knows. */
    pool->next_number = (unsigned)g_random_int_range(POOL_FIRST_NUMBER, INT_MAX / 2);
}

void pool_clear(struct pool *pool)
{
    g_autoptr(GList) entries = g_hash_table_get_keys(pool->by_name);

    for (const GList *link = entries; link; link = link->next)
        pool_evict(pool, link->data);
    g_hash_table_unref(pool->by_name);
    g_free(pool->subjects);
}

struct pool_entry pool_key(const struct pool *pool, const char *name)
{
    return (struct pool_entry){ name, hash_bytes(name, strlen(name), pool->seed) };
}

void *pool_find(const struct pool *pool, const struct pool_entry *key)
{
    const struct pool_entry *entry = g_hash_table_lookup(pool->by_name, key);

    return entry ? entry->link.data : NULL;
}

/* Numbers that differ modulo one size also differ modulo twice that. */
static void grow(struct pool *pool)
{
    g_autoptr(GList) entries = g_hash_table_get_keys(pool->by_name);

    pool->mask = 2 * pool->mask + 1;
    g_free(pool->subjects);
    pool->subjects = g_new0(void *, pool->mask + 1);
    for (const GList *link = entries; link; link = link->next) {
        const struct pool_entry *entry = link->data;

        pool->subjects[entry->number & pool->mask] = entry->link.data;
    }
}

void pool_add(struct pool *pool, struct pool_entry *entry, void *subject)
{
    if (g_hash_table_size(pool->by_name) >= pool->mask / 2)
        grow(pool);
    do {
        entry->number = pool->next_number;
        pool->next_number = entry->number == INT_MAX ? POOL_FIRST_NUMBER : entry->number + 1;
    } while (pool_at(pool, entry->number));
    pool->subjects[entry->number & pool->mask] = entry->link.data = subject;
    entry->name =
        domain_add(pool->domains, pool->domain, entry->number, entry->name, NULL, subject);
    g_hash_table_add(pool->by_name, entry);
}

void pool_set_idle(struct pool *pool, struct pool_entry *entry, bool is_idle)
{
    if (entry->is_idle)
        g_queue_unlink(&pool->idle, &entry->link);
    if (is_idle)
        g_queue_push_tail_link(&pool->idle, &entry->link);
    entry->is_idle = is_idle;
}

void pool_evict(struct pool *pool, struct pool_entry *entry)
{
    pool_set_idle(pool, entry, false);
    g_hash_table_remove(pool->by_name, entry);
    pool->subjects[entry->number & pool->mask] = NULL;
    domain_remove(pool->domains, pool->domain, entry->number);
    pool->forget(entry->link.data, pool->data);
}
