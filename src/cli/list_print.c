#include "cli/list_print.h"

#include "cli/commands.h"
#include "util/each.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INDENT 2
#define GAP 2
#define NARROWEST 40
#define WITHOUT_A_TERMINAL 100

void list_print_plain(const GArray *rows)
{
    for_each_item(const struct list_row, row, rows)
        printf("%s\t%s\t%s\t%s%s\n", row->entry.spec,
               row->has_shape ? unit_name(row->shape.unit) : "-",
               !row->has_shape                 ? "-"
               : row->shape.scope == SCOPE_CPU ? "cpu"
                                               : "uncore",
               row->shape.gauge ? "A gauge: " : "", row->entry.description);
}

/* From where the line has got to, which is `column`. The text is ASCII. */
static void print_wrapped(const char *text, size_t column, size_t width, bool is_one_line)
{
    const size_t room = width - column;

    while (strlen(text) > room) {
        size_t length = is_one_line ? room - strlen("...") : room;
        const char *space = memrchr(text, ' ', length + 1);

        length = space && space > text ? (size_t)(space - text) : length;
        if (is_one_line) {
            printf("%.*s...\n", (int)length, text);
            return;
        }
        printf("%.*s\n%*s", (int)length, text, (int)column, "");
        text += length + strspn(text + length, " ");
    }
    puts(text);
}

static void print_row(const struct list_row *row, size_t column, size_t width, bool is_overview)
{
    const size_t used = INDENT + strlen(row->entry.spec);
    const bool has_unit = row->has_shape && row->shape.unit != UNIT_COUNT;
    g_autofree char *text = g_strconcat(row->shape.gauge ? "A gauge: " : "", has_unit ? "In " : "",
                                        has_unit ? unit_name(row->shape.unit) : "",
                                        has_unit ? ": " : "", row->entry.description, NULL);

    printf("%*s%s", INDENT, "", row->entry.spec);
    if (*text && used + GAP > column)
        printf("\n%*s", (int)column, "");
    else if (*text)
        printf("%*s", (int)(column - used), "");
    print_wrapped(text, column, width, is_overview);
}

static void print_group(const GPtrArray *rows, size_t width, bool is_overview)
{
    size_t column = 0;

    for_each_pointer(const struct list_row, row, rows)
        column = MAX(column, INDENT + strlen(row->entry.spec) + GAP);
    for_each_pointer(const struct list_row, row, rows)
        print_row(row, MIN(column, width / 2), width, is_overview);
}

static void sum_up_tracepoints(const GPtrArray *rows, GString *text)
{
    const char *last = "";

    g_string_append_printf(
        text, "%u events, which a pattern such as 'hwperf list sched:' shows. Their subsystems:",
        rows->len);
    for_each_pointer(const struct list_row, row, rows) {
        const size_t length = strcspn(row->entry.spec, ":");

        if (strncmp(last, row->entry.spec, length + 1) != 0)
            g_string_append_printf(text, " %.*s", (int)length, row->entry.spec);
        last = row->entry.spec;
    }
}

/* Returns whether it has, so that the rows need no printing. */
static bool sum_up(const GPtrArray *rows, size_t width, bool has_perfs)
{
    const struct catalog_entry *first = &((const struct list_row *)rows->pdata[0])->entry;
    const char *colons = strstr(first->spec, "::");
    g_autoptr(GString) text = g_string_new(NULL);

    if (first->kind == ENTRY_TRACEPOINT)
        sum_up_tracepoints(rows, text);
    else if (colons && has_perfs)
        g_string_printf(text, "%u names, which 'hwperf list %.*s::' shows", rows->len,
                        (int)(colons - first->spec), first->spec);
    else
        return false;
    printf("%*s", INDENT, "");
    print_wrapped(text->str, INDENT, width, false);
    return true;
}

void list_print_grouped(const GArray *rows, bool is_overview)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_heading = g_hash_table_new(g_str_hash, g_str_equal);
    const size_t width = MAX(command_terminal_width() ?: WITHOUT_A_TERMINAL, NARROWEST);
    bool has_perfs = false;

    for_each_item(struct list_row, row, rows) {
        if (!g_hash_table_contains(by_heading, row->entry.group)) {
            g_ptr_array_add(groups, g_ptr_array_new());
            g_hash_table_insert(by_heading, (char *)row->entry.group,
                                groups->pdata[groups->len - 1]);
        }
        g_ptr_array_add(g_hash_table_lookup(by_heading, row->entry.group), row);
        has_perfs |= row->entry.kind == ENTRY_FROM_PERF;
    }
    for (unsigned i = 0; i < groups->len; i++) {
        const GPtrArray *group = groups->pdata[i];

        printf("%s%s:\n", i ? "\n" : "", ((const struct list_row *)group->pdata[0])->entry.group);
        if (!is_overview || !sum_up(group, width, has_perfs))
            print_group(group, width, is_overview);
    }
}
