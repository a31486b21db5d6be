#include "profiles/profile.h"

#include "util/hash.h"

#include <stdlib.h>

#define KEY_SIZE offsetof(struct profile_node, depth)

static unsigned hash_node(const void *node)
{
    return hash_bytes(node, KEY_SIZE, (uintptr_t)hash_node);
}

static unsigned hash_name(const void *name)
{
    return hash_bytes(name, strlen(name), (uintptr_t)hash_name);
}

static gboolean equal_nodes(const void *left, const void *right)
{
    return memcmp(left, right, KEY_SIZE) == 0;
}

static void node_free(void *data)
{
    struct profile_node *node = data;

    g_clear_pointer(&node->ticks, g_array_unref);
    g_free(node);
}

struct profile *profile_new(void)
{
    struct profile *profile = g_new(struct profile, 1);

    *profile =
        (struct profile){ .root.name = "",
                          .nodes = g_hash_table_new_full(hash_node, equal_nodes, node_free, NULL),
                          .names = g_hash_table_new_full(hash_name, g_str_equal, g_free, NULL) };
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    g_hash_table_unref(profile->nodes);
    g_hash_table_unref(profile->names);
    g_free(profile);
}

const char *profile_intern(struct profile *profile, const char *name)
{
    char *interned = g_hash_table_lookup(profile->names, name);

    if (!interned) {
        interned = g_strdup(name);
        g_hash_table_add(profile->names, interned);
        profile->name_bytes += strlen(name) + 1;
    }
    return interned;
}

struct profile_node *profile_child(struct profile *profile, struct profile_node *parent,
                                   const char *name)
{
    return profile_interned_child(profile, parent, profile_intern(profile, name));
}

struct profile_node *profile_interned_child(struct profile *profile, struct profile_node *parent,
                                            const char *interned)
{
    if (parent->depth == DEPTH_LIMIT)
        return parent;

    const struct profile_node key = { parent, interned, parent->depth + 1,
                                      .sibling = parent->child };
    struct profile_node *node = g_hash_table_lookup(profile->nodes, &key);
    if (!node) {
        node = parent->child = g_memdup2(&key, sizeof(key));
        g_hash_table_add(profile->nodes, node);
    }
    return node;
}

struct profile_node *profile_stack(struct profile *profile, const char *workload, const char *stack)
{
    g_autofree char *copy = g_strdup(stack);
    struct profile_node *node = profile_child(profile, &profile->root, workload);

    for (char *rest = copy; rest;)
        node = profile_child(profile, node, strsep(&rest, ","));
    return node;
}

void profile_node_add(struct profile_node *node, struct profile_tick tick, uint64_t weight)
{
    node->ticks = node->ticks ?: g_array_new(FALSE, FALSE, sizeof(tick));
    node->samples += tick.samples;
    node->weight += weight;

    unsigned place = node->ticks->len;
    while (place &&
           g_array_index(node->ticks, struct profile_tick, place - 1).second >= tick.second)
        place--;
    if (place < node->ticks->len &&
        g_array_index(node->ticks, struct profile_tick, place).second == tick.second)
        g_array_index(node->ticks, struct profile_tick, place).samples += tick.samples;
    else
        g_array_insert_val(node->ticks, place, tick);
}

static int compare_backwards(const void *left, const void *right)
{
    return strcmp((*(const struct profile_node *const *)right)->name,
                  (*(const struct profile_node *const *)left)->name);
}

GPtrArray *profile_list(struct profile *profile)
{
    GPtrArray *list = g_ptr_array_sized_new(g_hash_table_size(profile->nodes) + 1);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();

    for (g_ptr_array_add(waiting, &profile->root); waiting->len;) {
        struct profile_node *node = g_ptr_array_steal_index(waiting, waiting->len - 1);
        const unsigned first = waiting->len;

        node->total = node->weight;
        node->baseline_total = node->baseline;
        node->size = 1;
        g_ptr_array_add(list, node);
        for (struct profile_node *child = node->child; child; child = child->sibling)
            g_ptr_array_add(waiting, child);
        qsort(waiting->pdata + first, waiting->len - first, sizeof(void *), compare_backwards);
    }
    for (unsigned i = list->len; --i;) {
        const struct profile_node *node = list->pdata[i];

        node->parent->total += node->total;
        node->parent->baseline_total += node->baseline_total;
        node->parent->size += node->size;
    }
    return list;
}

const struct profile_node *profile_ancestor(const struct profile_node *node, unsigned depth)
{
    while (node->depth > depth)
        node = node->parent;
    return node;
}
