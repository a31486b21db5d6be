#include "cli/profile_select.h"

#include "profiles/labels.h"
#include "symbols/symbols.h"

#include <fnmatch.h>
#include <string.h>

static bool matches(const char *pattern, const char *name)
{
    g_autofree char *readable = label_readable(name);

    return g_str_equal(pattern, name) || g_str_equal(pattern, readable) ||
           fnmatch(pattern, readable, 0) == 0;
}

/* The whole, what follows its kind, or a namespace, a pod or a container in it. */
static bool matches_title(const char *pattern, const struct profile_input *input, const char *path)
{
    g_autofree char *title = profile_input_title(input, path);
    g_auto(GStrv) parts =
        title ? g_strsplit(strchr(title, ' ') ? strchr(title, ' ') + 1 : title, "/", -1) : NULL;

    for (char **part = parts; part && *part; part++)
        if (fnmatch(pattern, *part, 0) == 0)
            return true;
    return title && fnmatch(pattern, title, 0) == 0;
}

static bool is_within(const char *pattern, const struct profile_input *input, const char *workload)
{
    g_autofree char *path = g_strdup(workload);

    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0')
        if (matches(pattern, path) || matches(pattern, slash + 1) ||
            matches_title(pattern, input, path))
            return true;
    return *workload && matches(pattern, "/");
}

static bool is_selected(const struct profile_input *input, const struct profile_node *node,
                        const struct profile_selection *selection)
{
    if (node->depth == DEPTH_WORKLOAD && selection->cgroup &&
        !is_within(selection->cgroup, input, node->name))
        return false;
    if (node->depth == DEPTH_COMMAND && selection->command &&
        !matches(selection->command, node->name))
        return false;
    return node->total || node->baseline_total;
}

static struct table *find_symbols(const char *build_id, char **files)
{
    g_autofree char *installed =
        g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug", build_id, build_id + 2);
    struct table *table = NULL;

    for (; !table && files && *files; files++)
        table = symbols_by_address(*files, build_id);
    return table ?: symbols_by_address(installed, build_id);
}

/* The frame with its symbol, or NULL. `tables` has the symbols by build ID. */
static char *name_stripped(const char *frame, GHashTable *tables, char **files)
{
    g_autofree char *build_id = NULL;
    uint64_t address = 0;

    if (!stripped_parse(frame, &address, &build_id) || strlen(build_id) <= 2)
        return NULL;
    if (!g_hash_table_contains(tables, build_id))
        g_hash_table_insert(tables, g_strdup(build_id), find_symbols(build_id, files));

    const struct table *table = g_hash_table_lookup(tables, build_id);
    g_autofree char *symbol = table ? symbols_name(table, address) : NULL;
    g_autofree char *module = g_strndup(frame, strcspn(frame, ":"));
    return symbol ? label_function(module, symbol, strlen(symbol)) : NULL;
}

struct profile *profile_select(const struct profile_input *input,
                               const struct profile_selection *selection)
{
    g_autoptr(GHashTable) tables =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)table_free);
    g_autoptr(GPtrArray) list = profile_list(input->profile);
    struct profile *selected = profile_new();
    struct profile_node *copies[DEPTH_LIMIT + 1] = { &selected->root };

    for (unsigned i = 1; i < list->len; i++) {
        const struct profile_node *node = list->pdata[i];

        if (!is_selected(input, node, selection)) {
            i += node->size - 1;
            continue;
        }
        if (node->depth == DEPTH_WORKLOAD)
            continue;
        if (node->depth == DEPTH_COMMAND)
            copies[DEPTH_WORKLOAD] = profile_child(selected, &selected->root, node->parent->name);

        g_autofree char *named = node->depth >= DEPTH_FRAMES
                                     ? name_stripped(node->name, tables, selection->symbol_files)
                                     : NULL;
        struct profile_node *copy = copies[node->depth] =
            profile_child(selected, copies[node->depth - 1], named ?: node->name);
        copy->samples += node->samples;
        copy->weight += node->weight;
        copy->baseline += node->baseline;
    }
    return selected;
}
