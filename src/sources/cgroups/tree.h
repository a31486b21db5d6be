/* The cgroups that are instances, and what each has counted together with its descendants. */
#pragma once

#include "pmda/domains.h"
#include "workloads/workload.h"

#include <stdint.h>

/* Something that is counted for each cgroup: time, an event or a figure. Times are by clock_now. */
struct quantity {
    int index;             /* in each node's totals; NOWHERE until it is first counted */
    bool has_value;        /* as of the last review */
    bool is_fed;           /* if not, it must start again when it next is */
    uint64_t restarted_at; /* in every node */
    uint64_t newest_gap;   /* of its counters, that it has taken into account */
};

struct total {
    uint64_t count;
    uint64_t asked;   /* the CPU time in which it should have been counted */
    uint64_t covered; /* the part of that which `count` stands for */
    bool is_behind;   /* the node's own tasks have long had no turn on the hardware */
};

struct node {
    char *path;                /* NULL for the root, its own tasks and the idle ones */
    struct workload *workload; /* NULL for the last two */
    const char *name;          /* of its instance */
    unsigned number;
    unsigned former_number; /* that clients may know it by, or 0 */
    uint64_t since;         /* when its totals began, by clock_now */
    bool is_newborn;        /* and that was when the cgroup did */
    uint64_t removed_at;    /* 0 while it exists */
    struct total *totals;
    char *title; /* workload_title, if it has a name and not only an ID; or NULL */

    /* The rest is the tree's own. */
    struct workload_names *found; /* in files, whether or not they may be shown; or NULL */
    unsigned holders;
    bool is_folded;
    struct node *parent;
    uint64_t parent_edition, numbered_in;
    GList lingering;
};

/* Which of the names from runtimes' files are shown. */
enum shown_names { NO_NAMES, SYSTEM_NAMES, ALL_NAMES };

struct tree;

struct tree *tree_new(struct domains *domains, unsigned domain);
void tree_free(struct tree *tree);

/* Removed cgroups stay for `linger` nanoseconds, unless there are more than `limit` of them. */
void tree_set_bounds(struct tree *tree, unsigned limit, uint64_t linger);

/* It applies at once, to lingering cgroups too, whatever an earlier accountant still finds. */
void tree_show_names(struct tree *tree, enum shown_names shown);

/* It lasts as long as the tree, and is made if need be. */
struct quantity *tree_quantity(struct tree *tree, const char *name);

/* Makes it start again from zero in every node. It must precede the first tree_add. */
void tree_restart(struct tree *tree, struct quantity *quantity);

/* Marks every quantity as not fed, other than those in `kept`, a set or NULL. */
void tree_starve(struct tree *tree, GHashTable *kept);

/* The node of that path, which is made if need be, and stays until tree_let_go. */
struct node *tree_hold(struct tree *tree, const char *path, bool is_newborn);

/* A cgroup that has been removed lingers. Any other that nobody holds is no longer an instance. */
void tree_let_go(struct tree *tree, struct node *node, bool is_removed);

/* Says that the path's cgroup is not counted by itself, so an earlier one's zeros would mislead. */
void tree_fold(struct tree *tree, const char *path);

void tree_name(struct tree *tree, const char *path, const struct workload_names *names);

struct node *tree_root(struct tree *tree);

/* The root's own tasks; and the idle tasks, which are no instance and have no ancestor. */
struct node *tree_own(struct tree *tree);
struct node *tree_idle(struct tree *tree);

/* Adds the root, and its own tasks, to the instances; or takes all away. None may be held then. */
void tree_show(struct tree *tree, bool is_shown);

/* Adds to the node's total and its ancestors'. */
void tree_add(struct tree *tree, struct node *node, const struct quantity *quantity,
              struct total gain);

/*
 * For CPU time in which the node never had the hardware, and never will: adds an estimate to the
 * nearest of it and its ancestors that has a rate of its own, and to those above.
 */
void tree_estimate(struct tree *tree, struct node *node, const struct quantity *quantity,
                   uint64_t time);

/* Before each fetch. It removes the cgroups that have lingered long enough. */
void tree_begin_fetch(struct tree *tree);

/* False if the node's count is unknown. */
static inline bool node_count(const struct node *node, const struct quantity *quantity,
                              uint64_t *count)
{
    if (!quantity->has_value)
        return false;

    const struct total *total = &node->totals[quantity->index];
    *count = total->count;
    return !total->is_behind && (total->covered || !total->asked);
}

/* `container` is a name, or at least 12 digits of an ID. */
bool node_is_in_container(const struct node *node, const char *container);
