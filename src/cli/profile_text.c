/* A profile as a table, and as folded stacks. */
#include "cli/profile_print.h"

#include "profiles/labels.h"
#include "util/each.h"
#include "util/hash.h"

#include <inttypes.h>
#include <math.h>

enum { COLUMN_COMMAND, COLUMN_WORKLOAD, COLUMN_FUNCTION, COLUMNS };

struct row {
    const char *names[COLUMNS]; /* NULL where rows are merged */
    uint64_t self, total, baseline_self, baseline_total;
    unsigned counted_until; /* in the list, so that recursion adds to a total only once */
    double rank;
};

char *profile_readable(const char *name)
{
    g_autofree char *brief = g_strdup(*name ? name : UNKNOWN_NAME);

    stripped_abbreviate(brief);
    return label_readable(brief);
}

char *profile_readable_workload(const struct profile_view *view, const char *path)
{
    g_autofree char *title = profile_input_title(view->input, path);

    return profile_readable(title ?: path);
}

static unsigned hash_row(const void *row)
{
    return hash_bytes(row, offsetof(struct row, self), (uintptr_t)hash_row);
}

static gboolean equal_rows(const void *left, const void *right)
{
    return memcmp(left, right, offsetof(struct row, self)) == 0;
}

/* False if the node is in no row. */
static bool key_for(const struct profile_view *view, const struct profile_node *node,
                    struct row *key)
{
    const struct profile_node *command = profile_ancestor(node, DEPTH_COMMAND);
    const bool of_functions = view->rows == ROWS_APART || view->rows == ROWS_BY_FUNCTION;

    if (node->depth < (of_functions ? DEPTH_FRAMES : DEPTH_COMMAND))
        return false;
    if (view->rows == ROWS_APART || view->rows == ROWS_BY_COMMAND)
        key->names[COLUMN_COMMAND] = command->name;
    if (view->rows == ROWS_BY_CGROUP || (view->rows != ROWS_BY_FUNCTION && view->shows_workloads))
        key->names[COLUMN_WORKLOAD] = command->parent->name;
    if (of_functions)
        key->names[COLUMN_FUNCTION] = node->name;
    return true;
}

static int compare_rows(const void *first, const void *second)
{
    const struct row *left = *(const struct row *const *)first,
                     *right = *(const struct row *const *)second;

    return (left->rank < right->rank) - (left->rank > right->rank)
               ?: (left->total < right->total) - (left->total > right->total);
}

static GPtrArray *make_rows(const struct profile_view *view)
{
    g_autoptr(GHashTable) found = g_hash_table_new(hash_row, equal_rows);
    GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);

    for (unsigned i = 0; i < view->list->len; i++) {
        const struct profile_node *node = view->list->pdata[i];
        struct row key = { 0 };

        if (!key_for(view, node, &key))
            continue;

        struct row *row = g_hash_table_lookup(found, &key);
        if (!row) {
            g_hash_table_add(found, row = g_memdup2(&key, sizeof(key)));
            g_ptr_array_add(rows, row);
        }
        row->self += node->weight;
        row->baseline_self += node->baseline;
        if (i >= row->counted_until) {
            row->total += node->total;
            row->baseline_total += node->baseline_total;
            row->counted_until = i + node->size;
        }
        row->rank = view->sorts_by_total ? fabs((double)row->total - (double)row->baseline_total)
                                         : fabs((double)row->self - (double)row->baseline_self);
    }
    g_ptr_array_sort(rows, compare_rows);
    return rows;
}

/* Each but the last is padded to its width; and widens that, if it is longer. */
static void append_names(const struct profile_view *view, const char *const *names,
                         unsigned *widths, GString *out)
{
    for (unsigned i = 0; i < COLUMNS; i++) {
        g_autofree char *text = !names[i]              ? NULL
                                : i == COLUMN_WORKLOAD ? profile_readable_workload(view, names[i])
                                                       : profile_readable(names[i]);
        const unsigned width = text ? (unsigned)g_utf8_strlen(text, -1) : 0;

        widths[i] = MAX(widths[i], width);
        if (text)
            g_string_append_printf(out, "  %s%*s", text, (int)(widths[i] - width), "");
    }
    while (out->str[out->len - 1] == ' ')
        g_string_truncate(out, out->len - 1);
    g_string_append_c(out, '\n');
}

/* All shares are of the window's samples, so that before and now can be compared. */
static void append_shares(const struct profile_view *view, const struct row *row, GString *out)
{
    const struct profile_node *root = view->list->pdata[0];
    const double percent = 100 / (double)(root->total ?: root->baseline_total);
    const double now = (double)(view->sorts_by_total ? row->total : row->self) * percent;
    const double before =
        (double)(view->sorts_by_total ? row->baseline_total : row->baseline_self) * percent;

    if (view->compares)
        g_string_append_printf(out, "%+6.1f%% %6.1f%% %6.1f%%", now - before, before, now);
    else
        g_string_append_printf(out, "%5.1f%% %5.1f%%", (double)row->self * percent,
                               (double)row->total * percent);
}

void profile_print_table(const struct profile_view *view, GString *out)
{
    static const char *const words[COLUMNS] = { "COMMAND", "WORKLOAD", "FUNCTION" };
    g_autoptr(GPtrArray) rows = make_rows(view);
    g_autoptr(GString) trial = g_string_new("-");
    const unsigned count = rows->len, shown = MIN(count, view->most_rows ?: count);
    const char *headings[COLUMNS] = { 0 };
    unsigned widths[COLUMNS] = { 0 };

    g_ptr_array_set_size(rows, (int)shown);
    for_each_pointer(const struct row, row, rows) {
        append_names(view, row->names, widths, trial);
        for (unsigned i = 0; i < COLUMNS; i++)
            headings[i] = row->names[i] ? words[i] : NULL;
    }
    g_string_append_printf(out, "%s\n\n%s", view->title,
                           view->compares ? " CHANGE  BEFORE     NOW" : "  SELF  TOTAL");
    append_names(view, headings, widths, out);
    for_each_pointer(const struct row, row, rows) {
        append_shares(view, row, out);
        append_names(view, row->names, widths, out);
    }
    if (shown < count)
        g_string_append_printf(out, "\nand %u more; -n 0 shows all\n", count - shown);
}

void profile_print_folded(const struct profile_view *view, GString *out)
{
    g_autoptr(GString) stack = g_string_new(NULL);
    size_t lengths[DEPTH_LIMIT + 1] = { 0 };

    for_each_pointer(const struct profile_node, node, view->list) {
        if (node->depth < (view->shows_workloads ? DEPTH_WORKLOAD : DEPTH_COMMAND))
            continue;

        g_autofree char *text = label_readable(*node->name ? node->name : UNKNOWN_NAME);
        g_autoptr(GString) frame = g_string_new(text);
        g_string_replace(frame, ";", "%3B", 0);
        g_string_truncate(stack, lengths[node->depth - 1]);
        g_string_append_printf(stack, "%s%s", stack->len ? ";" : "", frame->str);
        lengths[node->depth] = stack->len;
        if (view->compares && (node->weight || node->baseline))
            g_string_append_printf(out, "%s %" PRIu64 " %" PRIu64 "\n", stack->str, node->baseline,
                                   node->weight);
        else if (node->weight)
            g_string_append_printf(out, "%s %" PRIu64 "\n", stack->str, node->weight);
    }
}
