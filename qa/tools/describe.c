/* Writes the files that repeat the metric tables: pmns, help and docs/metrics.md. */
#include "sources/list.h"
#include "util/each.h"

#include <stdio.h>
#include <string.h>

#define GENERATED "Made by 'make describe' from the tables in src/sources; do not edit."

struct described {
    char *name; /* in full */
    const struct metric *metric;
    unsigned cluster;
    bool is_family;
};

static void add_rows(GArray *rows, const struct metric *metrics, unsigned cluster, bool is_family)
{
    for (const struct metric *metric = metrics; metric && metric->name; metric++) {
        const struct described row = { g_strconcat("hwperf.", metric->name, NULL), metric, cluster,
                                       is_family };

        g_array_append_val(rows, row);
    }
}

static void row_clear(void *row)
{
    g_free(((struct described *)row)->name);
}

static void print_branch(const GArray *rows, const char *path, GPtrArray *branches)
{
    const size_t length = strlen(path);

    printf("\n%s {\n", path);
    for_each_item(const struct described, row, rows) {
        if (!g_str_has_prefix(row->name, path) || row->name[length] != '.')
            continue;

        const char *child = row->name + length + 1;
        const char *dot = strchr(child, '.');
        g_autofree char *branch = dot ? g_strndup(row->name, (size_t)(dot - row->name)) : NULL;
        if (row->is_family && !dot) {
            printf("    %-20s HWPERF:*:*\n", child);
        } else if (!dot) {
            printf("    %-20s HWPERF:%u:%u\n", child, row->cluster, row->metric->item);
        } else if (!g_ptr_array_find_with_equal_func(branches, branch, g_str_equal, NULL)) {
            printf("    %s\n", branch + length + 1);
            g_ptr_array_add(branches, g_steal_pointer(&branch));
        }
    }
    printf("}\n");
}

static void print_pmns(const GArray *rows)
{
    g_autoptr(GPtrArray) branches = g_ptr_array_new_with_free_func(g_free);

    printf("/* " GENERATED " */\n");
    g_ptr_array_add(branches, g_strdup("hwperf"));
    for (unsigned i = 0; i < branches->len; i++)
        print_branch(rows, branches->pdata[i], branches);
}

static void print_help(const GArray *rows)
{
    printf("# " GENERATED "\n");
    for_each_item(const struct described, row, rows)
        if (!row->is_family)
            printf("\n@ %s %s\n%s\n", row->name, row->metric->summary, row->metric->help);
}

static void print_markdown_row(const struct described *row)
{
    const struct metric *metric = row->metric;
    const struct domain_type *domain = sources_find_domain(sources, metric->domain, NULL);
    const char *units = pmUnitsStr(&metric->kind.units);
    const char *kind = metric->kind.type == PM_TYPE_STRING        ? "text"
                       : metric->kind.type == PM_TYPE_EVENT       ? "event records"
                       : metric->kind.type == PM_TYPE_AGGREGATE   ? "bytes"
                       : metric->kind.semantics == PM_SEM_COUNTER ? "counter"
                       : metric->kind.semantics                   ? "gauge"
                                                                  : "the event's";

    printf("| `%s%s` | %s | %s%s%s | %s%s |\n", metric->name, row->is_family ? ".NAME" : "",
           domain ? domain->summary : "", kind, *units ? ", " : "", units,
           row->is_family ? "The event, " : "", metric->summary);
}

static void print_markdown(const GArray *rows)
{
    unsigned cluster = SOURCE_LIMIT;

    printf("<!-- " GENERATED " -->\n# Metrics\n\n"
           "Every name begins with `hwperf.`. `pminfo -T NAME` gives the full help text, and\n"
           "[Values](values.md) the rules that all values follow.\n");
    for_each_item(const struct described, row, rows) {
        if (row->cluster != cluster)
            printf("\n## Source `%s`\n\n| Name | Instances | Kind | Meaning |\n|---|---|---|---|\n",
                   sources[row->cluster]->name);
        cluster = row->cluster;
        print_markdown_row(row);
    }
}

int main(int argc, char **argv)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct described));

    g_array_set_clear_func(rows, row_clear);
    for (unsigned id = 0; sources[id]; id++) {
        add_rows(rows, sources[id]->families, id, true);
        add_rows(rows, sources[id]->metrics, id, false);
    }
    if (argc == 2 && g_str_equal(argv[1], "pmns"))
        print_pmns(rows);
    else if (argc == 2 && g_str_equal(argv[1], "help"))
        print_help(rows);
    else if (argc == 2 && g_str_equal(argv[1], "docs/metrics.md"))
        print_markdown(rows);
    else
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
