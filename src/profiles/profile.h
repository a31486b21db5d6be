/* Samples by stack, as a tree: workloads at the top, then their commands, then calls. */
#pragma once

#include "profiles/names.h"

enum { DEPTH_WORKLOAD = 1, DEPTH_COMMAND, DEPTH_FRAMES, DEPTH_LIMIT = 1024 };

struct profile_tick {
    uint64_t second; /* since 1970 */
    uint64_t samples;
};

struct profile_node {
    struct profile_node *parent;
    const char *name; /* as in names.h. Equal names have one address. An unknown workload is "" */
    unsigned depth;
    uint64_t samples, weight; /* of those that ended here */
    uint64_t baseline;        /* their weight in another window */
    GArray *ticks;            /* when they were taken, in order; or NULL */

    /* From profile_list: */
    uint64_t total, baseline_total; /* with its descendants' */
    unsigned size;                  /* of its subtree, which is what follows it in the list */

    struct profile_node *child, *sibling;
};

struct profile {
    struct profile_node root;
    GHashTable *nodes; /* a set of all others */
    GHashTable *names; /* a set */
    size_t name_bytes;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
typedef struct profile profile_t; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(profile_t, profile_free)

/* These add what is not there yet. At DEPTH_LIMIT, a node stands for all below it. */
struct profile_node *profile_child(struct profile *profile, struct profile_node *parent,
                                   const char *name);
struct profile_node *profile_stack(struct profile *profile, const char *workload,
                                   const char *stack);

/* profile_child in two steps, for a name that is used many times. */
const char *profile_intern(struct profile *profile, const char *name);
struct profile_node *profile_interned_child(struct profile *profile, struct profile_node *parent,
                                            const char *interned);

void profile_node_add(struct profile_node *node, struct profile_tick tick, uint64_t weight);

/* Every node from the root on, each before its children, and those by name. The caller frees it. */
GPtrArray *profile_list(struct profile *profile);

/* The node itself, if it is no deeper. */
const struct profile_node *profile_ancestor(const struct profile_node *node, unsigned depth);
