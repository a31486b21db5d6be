#include "cli/report_grid.h"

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

void grid_put_text(struct grid *grid, const char *text, bool right_aligned)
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

static void put_count(struct grid *grid, uint64_t number)
{
    put_formatted(grid, "%" PRIu64, number);
}

void grid_put_number(struct grid *grid, uint64_t number)
{
    if (number == NOT_GIVEN)
        put_nothing(grid);
    else
        put_count(grid, number);
}

void grid_put_time(struct grid *grid, uint64_t nanoseconds)
{
    if (grid->csv || nanoseconds == NOT_GIVEN)
        grid_put_number(grid, nanoseconds);
    else
        put_formatted(grid, "%" PRIu64 ".%06" PRIu64, nanoseconds / 1000000000,
                      nanoseconds / 1000 % 1000000);
}

void grid_put_ratio(struct grid *grid, bool known, const double *ratio)
{
    if (known)
        put_formatted(grid, "%.*f", grid->csv ? 6 : 2, *ratio);
    else
        put_nothing(grid);
}

void grid_begin_row(struct grid *grid, const char *region)
{
    if (grid->csv)
        grid_put_text(grid, region, false);
}

void grid_end_row(struct grid *grid, const char *region)
{
    if (!grid->csv && !grid->measuring)
        grid_put_text(grid, region, false);
    if (!grid->measuring)
        puts(grid->csv ? grid->line->str : g_strchomp(grid->line->str));
    g_string_truncate(grid->line, 0);
    grid->column = 0;
}

static void put_heading(struct grid *grid, unsigned row, const char *upper, const char *lower)
{
    g_autofree char *joined = g_strjoin("_", upper, lower, NULL);

    grid_put_text(grid, grid->csv ? joined : row ? lower : upper, true);
}

static bool has_column(const struct grid *grid, const struct ratio *ratio, enum extent extent)
{
    return grid->csv || !ratio->replaces_events || extent == grid->report->extent;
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
    for_each_item(const struct ratio, ratio, grid->ratios)
        for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
            if (has_column(grid, ratio, extent))
                put_heading(grid, row, grid->csv ? ratio->key : ratio->heading,
                            extent_names[extent]);
}

void grid_put_headings(struct grid *grid, const struct heading *leading, bool with_measure)
{
    for (unsigned row = grid->csv; row < 2; row++) {
        grid_begin_row(grid, "region");
        for (const struct heading *heading = leading; heading->key || heading->lower; heading++)
            if (grid->csv ? heading->key : heading->lower)
                grid_put_text(grid,
                              grid->csv ? heading->key
                              : row     ? heading->lower
                                        : heading->upper,
                              true);
        if (with_measure)
            put_measure_headings(grid, row);
        grid_end_row(grid, row ? "region" : "");
    }
}

void grid_put_measure(struct grid *grid, const struct measure *measure)
{
    uint64_t value = 0;
    double real = 0;

    for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
        grid_put_time(grid, measure->parts ? measure->time[extent] : NOT_GIVEN);
    for_each_pointer(const struct report_event, event, grid->events) {
        for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
            if (measure_value(measure, event, extent, &value))
                put_count(grid, value);
            else
                put_nothing(grid);
        if (grid->csv)
            grid_put_ratio(grid, measure_share(measure, event, &real), &real);
    }
    for_each_item(const struct ratio, ratio, grid->ratios)
        for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
            if (has_column(grid, ratio, extent))
                grid_put_ratio(grid, measure_ratio(measure, ratio, extent, &real), &real);
}

static bool has_any_value(const struct report *report, const struct report_event *event)
{
    for_each_pointer(const struct report_region, region, report->regions)
        if (measure_value(&region->measure, event, INCLUSIVE, &(uint64_t){ 0 }))
            return true;
    return false;
}

static bool is_in_table(const struct grid *grid, const struct report_event *event)
{
    for_each_item(const struct ratio, ratio, grid->ratios)
        if (ratio->replaces_events && (ratio->dividend == event || ratio->divisor == event))
            return false;
    return !event->is_ingredient && has_any_value(grid->report, event);
}

void grid_print(const struct report *report, bool csv, void (*put_rows)(struct grid *grid))
{
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    g_autoptr(GArray) ratios = report_ratios(report);
    g_autoptr(GArray) widths = g_array_new(FALSE, TRUE, sizeof(size_t));
    g_autoptr(GString) line = g_string_new(NULL);
    struct grid grid = { report, csv, !csv, events, ratios, widths, 0, line };

    for_each_pointer(struct report_event, event, report->counted)
        if (csv || is_in_table(&grid, event))
            g_ptr_array_add(events, event);
    for (unsigned i = ratios->len; !csv && i--;)
        if (!has_any_value(report, g_array_index(ratios, struct ratio, i).dividend))
            g_array_remove_index(ratios, i);
    if (grid.measuring)
        put_rows(&grid);
    grid.measuring = false;
    put_rows(&grid);
}
