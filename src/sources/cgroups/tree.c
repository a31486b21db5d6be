#include "sources/cgroups/tree.h"

#include "pmda/workload_labels.h"
#include "sources/cgroups/hierarchy.h"
#include "util/clock.h"
#include "util/hash.h"

#include <string.h>

#define OWN_NAME "[root]"
#define SHORTEST_ID 12

enum { ROOT_NUMBER, OWN_NUMBER, FIRST_NUMBER };

struct tree {
    struct domains *domains;
    unsigned domain;
    GHashTable *quantities; /* by name */
    unsigned width;         /* of each node's totals */
    struct node root, own, idle;
    GHashTable *by_path; /* the other nodes */
    GHashTable *names;   /* of their instances */
    GQueue lingering;    /* the longest first */
    unsigned limit;
    uint64_t linger;
    enum shown_names shown_names;
    uint64_t edition; /* changes whenever a node's parent may */
    uint64_t fetches;
};

static void node_clear(struct node *node)
{
    g_clear_pointer(&node->workload, workload_free);
    g_free(node->found);
    g_free(node->title);
    g_free(node->path);
    g_free(node->totals);
}

static void node_free(void *node)
{
    node_clear(node);
    g_free(node);
}

struct tree *tree_new(struct domains *domains, unsigned domain)
{
    struct tree *tree = g_new(struct tree, 1);

    *tree = (struct tree){
        .domains = domains,
        .domain = domain,
        .quantities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .root = { .number = ROOT_NUMBER, .workload = workload_new("/") },
        .own = { .parent = &tree->root },
        .by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, node_free),
        .names = g_hash_table_new(g_str_hash, g_str_equal),
    };
    return tree;
}

void tree_free(struct tree *tree)
{
    g_hash_table_unref(tree->names);
    g_hash_table_unref(tree->by_path);
    g_hash_table_unref(tree->quantities);
    node_clear(&tree->root);
    node_clear(&tree->own);
    node_clear(&tree->idle);
    g_free(tree);
}

void tree_set_bounds(struct tree *tree, unsigned limit, uint64_t linger)
{
    tree->limit = limit;
    tree->linger = linger;
}

struct quantity *tree_quantity(struct tree *tree, const char *name)
{
    struct quantity *quantity = g_hash_table_lookup(tree->quantities, name);

    if (!quantity) {
        quantity = g_memdup2(&(struct quantity){ NOWHERE }, sizeof(*quantity));
        g_hash_table_insert(tree->quantities, g_strdup(name), quantity);
    }
    return quantity;
}

void tree_restart(struct tree *tree, struct quantity *quantity)
{
    GList *nodes = g_hash_table_get_values(tree->by_path);
    const bool is_new = quantity->index == NOWHERE;

    if (is_new)
        quantity->index = (int)tree->width++;
    nodes = g_list_prepend(g_list_prepend(nodes, &tree->root), &tree->own);
    for (nodes = g_list_prepend(nodes, &tree->idle); nodes;
         nodes = g_list_delete_link(nodes, nodes)) {
        struct node *node = nodes->data;

        if (is_new)
            node->totals = g_renew(struct total, node->totals, tree->width);
        node->totals[quantity->index] = (struct total){ 0 };
    }
    quantity->restarted_at = clock_now();
}

void tree_starve(struct tree *tree, GHashTable *kept)
{
    GHashTableIter iterator;
    void *item;

    g_hash_table_iter_init(&iterator, tree->quantities);
    while (g_hash_table_iter_next(&iterator, NULL, &item)) {
        struct quantity *quantity = item;

        if (!kept || !g_hash_table_contains(kept, quantity))
            quantity->is_fed = quantity->has_value = false;
    }
}

/* From the name and labels, so that it outlasts the agent, and clients read new labels. */
static unsigned number_for(const struct tree *tree, const char *name,
                           const struct workload *workload)
{
    unsigned number = hash_bytes(name, strlen(name), 0);

    for (enum workload_label label = 0; label < WORKLOAD_LABEL_COUNT; label++)
        if (workload->labels[label])
            number = hash_bytes(workload->labels[label], strlen(workload->labels[label]), number);
    for (number &= INT_MAX;
         number < FIRST_NUMBER || domain_has(tree->domains, tree->domain, number);)
        number = (number + 1) & INT_MAX;
    return number;
}

static bool may_name(const struct node *node, enum shown_names shown)
{
    return shown >= (workload_is_a_users(node->workload) ? ALL_NAMES : SYSTEM_NAMES);
}

static void list(struct tree *tree, struct node *node)
{
    g_autofree char *name = g_strdup(node->workload->name);

    for (unsigned twin = 2; g_hash_table_contains(tree->names, name); twin++) {
        g_free(name);
        name = g_strdup_printf("%s%%%%%u", node->workload->name, twin);
    }
    node->number = number_for(tree, name, node->workload);
    node->numbered_in = tree->fetches;
    g_free(node->title);
    node->title =
        node->workload->kind == WORKLOAD_VM || (node->found && may_name(node, tree->shown_names))
            ? workload_title(node->workload)
            : NULL;
    node->name = domain_add(tree->domains, tree->domain, node->number, name,
                            WORKLOAD_LABELS(node->workload), node);
    g_hash_table_add(tree->names, (char *)node->name);
}

static void unlist(struct tree *tree, const struct node *node)
{
    g_hash_table_remove(tree->names, node->name);
    domain_remove(tree->domains, tree->domain, node->number);
}

static void stop_lingering(struct tree *tree, struct node *node)
{
    if (node->removed_at)
        g_queue_unlink(&tree->lingering, &node->lingering);
    node->removed_at = 0;
}

static void forget(struct tree *tree, struct node *node)
{
    stop_lingering(tree, node);
    unlist(tree, node);
    g_hash_table_remove(tree->by_path, node->path);
    tree->edition++;
}

struct node *tree_hold(struct tree *tree, const char *path, bool is_newborn)
{
    struct node *node = g_hash_table_lookup(tree->by_path, path);

    /* It has been back for a time that nobody knows. */
    if (node && !node->holders && !is_newborn) {
        forget(tree, node);
        node = NULL;
    }
    if (!node) {
        node = g_new(struct node, 1);
        *node = (struct node){
            .path = g_strdup(path),
            .workload = workload_new(path),
            .since = clock_now(),
            .is_newborn = is_newborn,
            .totals = g_new0(struct total, tree->width),
            .lingering = { node },
        };
        g_hash_table_insert(tree->by_path, node->path, node);
        list(tree, node);
        tree->edition++;
    }
    stop_lingering(tree, node);
    node->is_folded = false;
    node->holders++;
    return node;
}

void tree_let_go(struct tree *tree, struct node *node, bool is_removed)
{
    if (--node->holders)
        return;
    if (!is_removed || node->is_folded) {
        forget(tree, node);
        return;
    }
    node->removed_at = clock_now();
    g_queue_push_tail_link(&tree->lingering, &node->lingering);
    while (tree->lingering.length > tree->limit)
        forget(tree, tree->lingering.head->data);
}

void tree_fold(struct tree *tree, const char *path)
{
    struct node *node = g_hash_table_lookup(tree->by_path, path);

    if (node && node->holders)
        node->is_folded = true;
    else if (node)
        forget(tree, node);
}

static void relist(struct tree *tree, struct node *node)
{
    if (node->numbered_in != tree->fetches)
        node->former_number = node->number;
    unlist(tree, node);
    list(tree, node);
}

void tree_name(struct tree *tree, const char *path, const struct workload_names *names)
{
    struct node *node = g_hash_table_lookup(tree->by_path, path);

    if (!node)
        return;
    node->found = node->found ?: g_new0(struct workload_names, 1);
    for (enum workload_label label = 0; label < WORKLOAD_LABEL_COUNT; label++)
        if (*names->text[label])
            memcpy(node->found->text[label], names->text[label], WORKLOAD_NAME_SIZE);
    if (may_name(node, tree->shown_names) && workload_take_names(node->workload, names))
        relist(tree, node);
}

void tree_show_names(struct tree *tree, enum shown_names shown)
{
    const enum shown_names before = tree->shown_names;
    GHashTableIter iterator;
    void *item;

    tree->shown_names = shown;
    g_hash_table_iter_init(&iterator, tree->by_path);
    while (g_hash_table_iter_next(&iterator, NULL, &item)) {
        struct node *node = item;

        if (!node->found || may_name(node, shown) == may_name(node, before))
            continue;
        workload_free(node->workload);
        node->workload = workload_new(node->path);
        if (may_name(node, shown))
            workload_take_names(node->workload, node->found);
        relist(tree, node);
    }
}

struct node *tree_root(struct tree *tree)
{
    return &tree->root;
}

struct node *tree_own(struct tree *tree)
{
    return &tree->own;
}

struct node *tree_idle(struct tree *tree)
{
    return &tree->idle;
}

void tree_show(struct tree *tree, bool is_shown)
{
    if (!is_shown) {
        while (tree->lingering.head)
            forget(tree, tree->lingering.head->data);
        domain_empty(tree->domains, tree->domain);
    } else if (!domain_has(tree->domains, tree->domain, ROOT_NUMBER)) {
        tree->root.since = tree->own.since = clock_now();
        domain_add(tree->domains, tree->domain, ROOT_NUMBER, "/",
                   WORKLOAD_LABELS(tree->root.workload), &tree->root);
        domain_add(tree->domains, tree->domain, OWN_NUMBER, OWN_NAME,
                   (const struct label[]){ { "kind", NOWHERE, "kernel" }, { 0 } }, &tree->own);
    }
}

static struct node *parent_of(struct tree *tree, struct node *node)
{
    if (node->path && node->parent_edition != tree->edition) {
        node->parent = hierarchy_ancestor(tree->by_path, node->path) ?: &tree->root;
        node->parent_edition = tree->edition;
    }
    return node->parent;
}

void tree_add(struct tree *tree, struct node *node, const struct quantity *quantity,
              struct total gain)
{
    node->totals[quantity->index].is_behind = gain.is_behind;
    for (; node; node = parent_of(tree, node)) {
        struct total *total = &node->totals[quantity->index];

        total->count += gain.count;
        total->asked += gain.asked;
        total->covered += gain.covered;
    }
}

void tree_estimate(struct tree *tree, struct node *node, const struct quantity *quantity,
                   uint64_t time)
{
    node->totals[quantity->index].is_behind = false;
    while (node && !node->totals[quantity->index].covered)
        node = parent_of(tree, node);
    if (!node)
        return;

    const struct total *known = &node->totals[quantity->index];
    const double rate = (double)known->count / (double)known->covered;
    tree_add(tree, node, quantity,
             (struct total){ (uint64_t)(rate * (double)time), 0, time, known->is_behind });
}

void tree_begin_fetch(struct tree *tree)
{
    const uint64_t now = clock_now();

    tree->fetches++;
    for (struct node *node;
         (node = g_queue_peek_head(&tree->lingering)) && node->removed_at + tree->linger <= now;)
        forget(tree, node);
}

bool node_is_in_container(const struct node *node, const char *container)
{
    const struct workload *workload = node->workload;

    return workload && (g_strcmp0(workload->labels[LABEL_CONTAINER], container) == 0 ||
                        (workload->kind == WORKLOAD_CONTAINER &&
                         g_strcmp0(workload->labels[LABEL_MACHINE], container) == 0) ||
                        (strlen(container) >= SHORTEST_ID &&
                         g_str_has_prefix(workload->container_id, container)));
}
