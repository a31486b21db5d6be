#include "profiler/ranges.h"

#include <glib.h>
#include <string.h>

#define NODE_OVERHEAD 96

struct range {
    uint64_t start, end;
    uint64_t size;
    char payload[];
};

struct ranges {
    GTree *tree;
    struct range *last_found;
    unsigned owners;
    size_t cost;
    size_t *spent;
};

/* Ranges in the tree never overlap, so a key that overlaps one can be called equal to it. */
static int compare_ranges(const void *first, const void *second, void *data)
{
    const struct range *left = first, *right = second;

    (void)data;
    return (left->start >= right->end) - (left->end <= right->start);
}

static struct range *insert(struct ranges *ranges, const struct range *outline)
{
    struct range *range = g_malloc(sizeof(*range) + outline->size);

    *range = *outline;
    g_tree_insert(ranges->tree, range, range);
    ranges->cost += NODE_OVERHEAD + outline->size;
    *ranges->spent += NODE_OVERHEAD + outline->size;
    return range;
}

static void insert_part(struct ranges *ranges, const struct range *of, uint64_t start, uint64_t end)
{
    if (start < end)
        memcpy(insert(ranges, &(struct range){ start, end, of->size })->payload, of->payload,
               of->size);
}

static gboolean copy_range(void *key, void *value, void *ranges)
{
    const struct range *range = value;

    (void)key;
    insert_part(ranges, range, range->start, range->end);
    return FALSE;
}

static struct ranges *made_writable(struct ranges *old, size_t *spent)
{
    const gboolean keep = old && old->cost < RANGES_LIMIT;

    if (keep && old->owners == 1)
        return old;

    struct ranges *ranges = g_new0(struct ranges, 1);
    ranges->tree = g_tree_new_full(compare_ranges, NULL, g_free, NULL);
    ranges->owners = 1;
    ranges->spent = spent;
    if (keep && *spent < BUDGET_LIMIT)
        g_tree_foreach(old->tree, copy_range, ranges);
    ranges_free(old);
    return ranges;
}

void *ranges_put(struct ranges **ranges, uint64_t start, uint64_t end, size_t size, size_t *spent)
{
    const struct range outline = { start, end, size };

    if (start >= end)
        return NULL;

    struct ranges *own = *ranges = made_writable(*ranges, spent);
    own->last_found = NULL;
    for (struct range *old; (old = g_tree_lookup(own->tree, &outline)); g_free(old)) {
        g_tree_steal(own->tree, old);
        own->cost -= NODE_OVERHEAD + old->size;
        *spent -= NODE_OVERHEAD + old->size;
        insert_part(own, old, old->start, start);
        if (*spent < BUDGET_LIMIT)
            insert_part(own, old, end, old->end);
    }
    return *spent < BUDGET_LIMIT ? insert(own, &outline)->payload : NULL;
}

void *ranges_find(struct ranges *ranges, uint64_t address)
{
    if (!ranges)
        return NULL;

    struct range *range = ranges->last_found;
    if (!range || address < range->start || address >= range->end)
        range = g_tree_lookup(ranges->tree, &(struct range){ address, address + 1, 0 });
    /* The key for the very last address wraps round. */
    if (!range || address < range->start || address >= range->end)
        return NULL;
    ranges->last_found = range;
    return range->payload;
}

struct ranges *ranges_share(struct ranges *ranges)
{
    if (ranges)
        ranges->owners++;
    return ranges;
}

void ranges_free(struct ranges *ranges)
{
    if (!ranges || --ranges->owners)
        return;
    *ranges->spent -= ranges->cost;
    g_tree_destroy(ranges->tree);
    g_free(ranges);
}
