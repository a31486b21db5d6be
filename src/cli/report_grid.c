/* Tables and CSV: the same cells, set out in two ways. */
#include "cli/report_print.h"

#include "util/each.h"
#include "util/escape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define GAP 2

const char *const extent_names[EXTENT_COUNT] = { "inclusive", "exclusive" };

void append_shown(GString *out, const char *text)
{
    while (*text) {
        const size_t length = strcspn(text, " ,/%");

        escape_append(out, text, length);
        text += length;
        if (*text)
            g_string_append_c(out, *text++);
    }
}

/* A table is gone through twice: to find its columns' widths, and to print. */
struct grid {
    const struct report *report;
    bool csv;
    bool measuring;
    GPtrArray *events; /* those that have columns */
    struct ipc_events ipc;
    GArray *widths; /* size_t */
    unsigned column;
    GString *line;
};

/* `text` is ASCII, or else it is in the last column, where the width does not matter. */
static void put(struct grid *grid, const char *text, bool right_aligned)
{
    const unsigned column = grid->column++;

    if (grid->csv) {
        g_string_append(column ? g_string_append_c(grid->line, ',') : grid->line, text);
        return;
    }
    if (column == grid->widths->len)
        g_array_set_size(grid->widths, column + 1);

    size_t *width = &g_array_index(grid->widths, size_t, column);
    const size_t length = strlen(text);
    *width = MAX(*width, length);
    if (grid->measuring)
        return;
    for (size_t i = right_aligned ? length : *width; i < *width + (column ? GAP : 0); i++)
        g_string_append_c(grid->line, ' ');
    g_string_append(grid->line, text);
}

static void put_text(struct grid *grid, const char *text, bool right_aligned)
{
    g_autoptr(GString) shown = g_string_new(NULL);

    /* A spreadsheet would take these for the start of a formula. */
    if (grid->csv && *text && strchr("=+-@", text[strspn(text, " ")]))
        g_string_append_c(shown, '\'');
    append_shown(shown, text);
    if (grid->csv && strpbrk(shown->str, "\",;")) {
        g_string_replace(shown, "\"", "\"\"", 0);
        g_string_append_c(g_string_prepend_c(shown, '"'), '"');
    }
    put(grid, shown->str, right_aligned);
}

static void put_nothing(struct grid *grid)
{
    put(grid, grid->csv ? "" : "-", true);
}

#define put_formatted(grid, ...)                                                                   \
    do {                                                                                           \
        char cell[48];                                                                             \
        (void)snprintf(cell, sizeof(cell), __VA_ARGS__);                                           \
        put(grid, cell, true);                                                                     \
    } while (0)

static void put_number(struct grid *grid, uint64_t number)
{
    put_formatted(grid, "%" PRIu64, number);
}

static void put_time(struct grid *grid, uint64_t nanoseconds)
{
    if (grid->csv)
        put_number(grid, nanoseconds);
    else
        put_formatted(grid, "%" PRIu64 ".%06" PRIu64, nanoseconds / 1000000000,
                      nanoseconds / 1000 % 1000000);
}

static void end_row(struct grid *grid)
{
    if (!grid->measuring)
        puts(grid->csv ? grid->line->str : g_strchomp(grid->line->str));
    g_string_truncate(grid->line, 0);
    grid->column = 0;
}

/* A table's headings take two rows, and CSV's one. */
static void put_heading(struct grid *grid, unsigned row, const char *upper, const char *lower)
{
    g_autofree char *joined = g_strjoin(*upper ? "_" : "", upper, lower, NULL);

    put_text(grid, grid->csv ? joined : row ? lower : upper, true);
}

static void put_measure_headings(struct grid *grid, unsigned row)
{
    for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
        put_heading(grid, row, grid->csv ? "time" : "seconds", extent_names[extent]);
    for_each_pointer(const struct report_event, event, grid->events) {
        for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
            put_heading(grid, row, event->spec, extent_names[extent]);
        if (grid->csv)
            put_heading(grid, row, event->spec, "counted");
    }
    for (enum extent extent = 0; grid->ipc.cycles && extent < EXTENT_COUNT; extent++)
        put_heading(grid, row, grid->csv ? "ipc" : "IPC", extent_names[extent]);
}

static void put_ratio(struct grid *grid, bool known, const double *ratio)
{
    if (known)
        put_formatted(grid, "%.*f", grid->csv ? 6 : 2, *ratio);
    else
        put_nothing(grid);
}

static void put_measure(struct grid *grid, const struct measure *measure)
{
    uint64_t value = 0;
    double ratio = 0;

    for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
        put_time(grid, measure->time[extent]);
    for_each_pointer(const struct report_event, event, grid->events) {
        for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
            if (measure_value(measure, event, extent, &value))
                put_number(grid, value);
            else
                put_nothing(grid);
        if (grid->csv)
            put_ratio(grid, measure_share(measure, event, &ratio), &ratio);
    }
    for (enum extent extent = 0; grid->ipc.cycles && extent < EXTENT_COUNT; extent++)
        put_ratio(grid, measure_ipc(measure, grid->ipc, extent, &ratio), &ratio);
}

/* The region's name comes first in CSV, and last in a table, where it may be long. */
static void put_region(struct grid *grid, const char *name, bool first)
{
    if (first == grid->csv && !grid->measuring)
        put_text(grid, name, false);
    if (!first)
        end_row(grid);
}

static void put_headings(struct grid *grid, const char *const *leading)
{
    for (unsigned row = grid->csv; row < 2; row++) {
        put_region(grid, "region", true);
        for (const char *const *heading = leading; *heading; heading++)
            put_heading(grid, row, "", *heading);
        put_measure_headings(grid, row);
        put_region(grid, row ? "region" : "", false);
    }
}

static void put_regions(struct grid *grid)
{
    put_headings(grid, (const char *const[]){ "calls", grid->csv ? "mismatches" : NULL, NULL });
    for_each_pointer(const struct report_region, region, grid->report->regions) {
        put_region(grid, region->name, true);
        put_number(grid, region->calls);
        if (grid->csv)
            put_number(grid, region->mismatches);
        put_measure(grid, &region->measure);
        put_region(grid, region->name, false);
    }
}

static void put_calls(struct grid *grid)
{
    put_headings(grid, (const char *const[]){ "pid", "thread", "end", NULL });
    for_each_item(const struct report_call, call, grid->report->calls) {
        put_region(grid, call->region->name, true);
        put_number(grid, call->pid);
        put_number(grid, call->thread);
        put_time(grid, call->end);
        put_measure(grid, &call->measure);
        put_region(grid, call->region->name, false);
    }
}

/* Only CSV has these as cells. */
static void put_samples(struct grid *grid)
{
    puts("region,event,symbol,library,offset,samples,weight");
    for_each_item(const struct report_sample, sample, grid->report->samples) {
        put_text(grid, sample->region ? sample->region->name : "", false);
        put_text(grid, sample->event->spec, false);
        put_text(grid, sample->symbol ?: "", false);
        put_text(grid, sample_library(sample), false);
        if (sample->module)
            put_number(grid, sample->offset);
        else
            put_nothing(grid);
        put_number(grid, sample->samples);
        put_number(grid, sample->weight);
        end_row(grid);
    }
}

static bool has_any_value(const struct report *report, const struct report_event *event)
{
    for_each_pointer(const struct report_region, region, report->regions)
        if (measure_value(&region->measure, event, INCLUSIVE, &(uint64_t){ 0 }))
            return true;
    return false;
}

void print_grid(const struct report *report, enum listing listing, bool csv)
{
    static void (*const put_rows[])(struct grid *) = {
        [LIST_REGIONS] = put_regions, [LIST_SAMPLES] = put_samples, [LIST_CALLS] = put_calls
    };
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    g_autoptr(GArray) widths = g_array_new(FALSE, TRUE, sizeof(size_t));
    g_autoptr(GString) line = g_string_new(NULL);
    struct grid grid = { report, csv, !csv, events, report_ipc_events(report), widths, 0, line };

    for_each_pointer(struct report_event, event, report->counted)
        if (csv || has_any_value(report, event))
            g_ptr_array_add(events, event);
    if (!g_ptr_array_find(events, grid.ipc.cycles, NULL))
        grid.ipc = (struct ipc_events){ 0 };
    if (grid.measuring)
        put_rows[listing](&grid);
    grid.measuring = false;
    put_rows[listing](&grid);
}
