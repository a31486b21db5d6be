#include "cli/report_tree.h"

#include "util/each.h"

#include <string.h>

static const struct report_region other_callers = { .name = "[other callers]" };

static unsigned path_hash(const void *data)
{
    const struct report_path *path = data;

    return g_direct_hash(path->parent) * 31 + g_direct_hash(path->region);
}

static gboolean path_equal(const void *left, const void *right)
{
    const struct report_path *one = left;
    const struct report_path *other = right;

    return one->parent == other->parent && one->region == other->region;
}

static void path_free(void *data)
{
    struct report_path *path = data;

    g_clear_pointer(&path->children, g_ptr_array_unref);
    g_free(path->measure.amounts);
    g_free(path);
}

void report_tree_init(struct report *report)
{
    report->paths = g_hash_table_new_full(path_hash, path_equal, path_free, NULL);
    report->root = g_new0(struct report_path, 1);
}

void report_tree_clear(struct report *report)
{
    g_hash_table_unref(report->paths);
    path_free(report->root);
}

static struct report_path *child_of(struct report *report, struct report_path *parent,
                                    const struct report_region *region)
{
    const struct report_path key = { region, parent };
    struct report_path *path = g_hash_table_lookup(report->paths, &key);

    if (path)
        return path;
    path = g_memdup2(&key, sizeof(key));
    g_hash_table_add(report->paths, path);
    parent->children = parent->children ?: g_ptr_array_new();
    g_ptr_array_add(parent->children, path);
    return path;
}

struct report_path *report_path_under(struct report *report, struct report_path *parent,
                                      const struct report_region *region)
{
    return child_of(report, parent ?: child_of(report, report->root, &other_callers), region);
}

static uint64_t time_of(const struct report_path *path)
{
    return path->measure.time[INCLUSIVE] + path->open.time;
}

static int shorter_first(const void *left, const void *right)
{
    const struct report_path *one = *(const struct report_path *const *)left;
    const struct report_path *other = *(const struct report_path *const *)right;

    return (time_of(one) > time_of(other)) - (time_of(one) < time_of(other))
               ?: strcmp(other->region->name, one->region->name);
}

GPtrArray *report_walk_tree(const struct report *report)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    GPtrArray *walked = g_ptr_array_new();

    for (g_ptr_array_add(waiting, report->root); waiting->len;) {
        struct report_path *path = g_ptr_array_steal_index(waiting, waiting->len - 1);

        if (path->parent && (path->calls || path->open.count || path->children)) {
            g_ptr_array_add(walked, path);
            path->number = walked->len;
            path->depth = path->parent->depth + 1;
        }
        if (path->children) {
            g_ptr_array_sort(path->children, shorter_first);
            g_ptr_array_extend(waiting, path->children, NULL, NULL);
        }
    }
    return walked;
}

bool path_share(const struct report *report, const struct report_path *path, double *share)
{
    if (!time_of(report->root) || !path->measure.parts)
        return false;
    *share = (double)time_of(path) / (double)time_of(report->root);
    return true;
}
