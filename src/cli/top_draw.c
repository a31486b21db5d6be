#include "cli/top_draw.h"

#include "util/each.h"

#include <string.h>
#include <time.h>

#define LABEL_WIDTH 10
#define WIDEST_BAR 120
#define NARROWEST_NAME 22
#define REASON_LINES 3

static void draw_title(struct page *page, const struct readings *readings)
{
    const time_t end = (time_t)readings->end;
    const double length = readings->end - readings->start;
    char when[64] = "";
    struct tm parts;

    if (end && localtime_r(&end, &parts))
        (void)strftime(when, sizeof(when), "%F %T", &parts);
    page_put(page, STYLE_STRONG, readings->client->host);
    page_printf(page, STYLE_PLAIN, "  %s", when);
    if (length > 0)
        page_printf(page, STYLE_FAINT, "  over %.*f %s%s", length < 9.95,
                    length < 120 ? length : length / 60, length < 120 ? "s" : "min",
                    readings->client->is_archive ? ", from an archive" : "");
    page_end_line(page);
}

/* Begins a line with `label` if it is the first, and a further line if it does not fit. */
static void put_item(struct page *page, const char *label, int width)
{
    const bool is_full = page->column && page->column + 2 + width > page->width;

    if (is_full)
        page_end_line(page);
    if (page->column)
        page_put(page, STYLE_PLAIN, "  ");
    else
        page_put_cell(page, STYLE_STRONG, is_full ? "" : label, LABEL_WIDTH);
}

static void draw_figures(struct page *page, const struct machine *machine, const char *label,
                         enum machine_figure first, enum machine_figure last)
{
    for (unsigned i = first; i <= last; i++) {
        const struct quantity *quantity = &machine_quantities[i];
        const double value = machine->figures[i];
        const struct number_text number = number_format(value, quantity->unit);
        const char *mark =
            isinf(value) ? "" : estimate_mark(quantity->accuracy, machine->estimates);

        /* A limit that is not felt is no news. */
        if (isnan(value) || ((i == MACHINE_POWER_LIMIT || i == MACHINE_HEAT_LIMIT) && value < 0.5))
            continue;
        put_item(page, label,
                 (int)(strlen(quantity->heading) + 1 + strlen(mark) + strlen(number.text)));
        page_printf(page, STYLE_PLAIN, "%s ", quantity->heading);
        page_printf(page, isinf(value) ? STYLE_YELLOW : STYLE_STRONG, "%s%s", mark, number.text);
    }
    if (page->column)
        page_end_line(page);
}

static void draw_memory_row(struct page *page, const struct memory_row *row, bool has_directions,
                            const char *mark)
{
    g_autofree char *total = g_strconcat(mark, number_format(row->total, IN_BYTE_RATE).text, NULL);
    static const int figures_width = sizeof(" 100% ~99.9 GB/s of 99.9 GB/s") - 1;
    static const int directions_width = sizeof("  100% reads") - 1;
    const double share = row->total / row->peak;
    const int width =
        CLAMP(page->width - LABEL_WIDTH - figures_width - (has_directions ? directions_width : 0),
              0, WIDEST_BAR);

    page_put_cell(page, STYLE_STRONG, row->name, LABEL_WIDTH);
    if (isinf(row->total)) {
        page_put(page, STYLE_YELLOW, "gap");
    } else if (isfinite(share)) {
        const int filled = (int)lround(MIN(share, 1) * width);

        page_repeat(page,
                    share > 0.7   ? STYLE_RED
                    : share > 0.5 ? STYLE_YELLOW
                                  : STYLE_GREEN,
                    page->is_utf8 ? "█" : "#", filled);
        page_repeat(page, STYLE_FAINT, page->is_utf8 ? "·" : ".", width - filled);
        page_printf(page, STYLE_STRONG, " %3.0f%% %10s", 100 * share, total);
        page_printf(page, STYLE_PLAIN, " of %9s", number_format(row->peak, IN_BYTE_RATE).text);
    } else {
        page_put(page, STYLE_PLAIN, "DRAM traffic ");
        page_printf(page, STYLE_STRONG, "%10s", total);
    }
    if (isfinite(row->read / row->total) && isfinite(row->total))
        page_printf(page, STYLE_PLAIN, "  %3.0f%% reads", 100 * row->read / row->total);
    page_end_line(page);
}

static int compare_traffic(const void *left, const void *right)
{
    const struct memory_row *one = left, *other = right;

    return (one->total < other->total) - (one->total > other->total);
}

/* If there is not room for all, the busiest are shown. */
static void draw_memory(struct page *page, const struct machine *machine, unsigned room)
{
    const GArray *rows = machine->memory;
    g_autoptr(GArray) ranked = g_array_copy((GArray *)rows);
    const unsigned shown = rows->len > room ? MAX(room, 2) - 1 : rows->len;
    bool has_directions = false;

    g_array_sort(ranked, compare_traffic);
    for_each_item(const struct memory_row, row, rows)
        has_directions |= !isnan(row->read);
    for_each_item(const struct memory_row, row, rows)
        for (unsigned i = 0; i < shown; i++)
            if (g_array_index(ranked, struct memory_row, i).number == row->number)
                draw_memory_row(page, row, has_directions,
                                estimate_mark(BY_BANDWIDTH, machine->estimates));
    if (shown == rows->len)
        return;

    const double most = g_array_index(ranked, struct memory_row, shown).total;
    page_printf(page, STYLE_FAINT, "%*s%u more", LABEL_WIDTH, "", rows->len - shown);
    if (isfinite(most))
        page_printf(page, STYLE_FAINT, ", each at most %s", number_format(most, IN_BYTE_RATE).text);
    page_end_line(page);
}

/* Each has its own pattern, for terminals without colour. */
static const struct segment {
    enum machine_figure figure;
    enum style style;
    const char *patterns[2]; /* in ASCII and in UTF-8 */
} segments[] = {
    { MACHINE_RETIRING, STYLE_GREEN, { "#", "█" } },
    { MACHINE_BAD_SPECULATION, STYLE_RED, { "x", "▚" } },
    { MACHINE_FRONTEND, STYLE_MAGENTA, { "=", "▓" } },
    { MACHINE_BACKEND, STYLE_BLUE, { "-", "▒" } },
    { MACHINE_MEMORY, STYLE_BLUE, { "-", "▒" } },
    { MACHINE_CORE, STYLE_CYAN, { ":", "░" } },
};

/* It gives up its indent before it takes a second line. */
static void draw_legend(struct page *page, const struct machine *machine,
                        const struct segment *const *shown, unsigned count)
{
    char numbers[G_N_ELEMENTS(segments)][16];
    int widths[G_N_ELEMENTS(segments)];
    int spare = page->width + 2;

    for (unsigned i = 0; i < count; i++) {
        widths[i] = 2 + (int)strlen(machine_quantities[shown[i]->figure].heading) +
                    g_snprintf(numbers[i], sizeof(numbers[i]), "%s%.0f%%",
                               estimate_mark(BY_TOPDOWN, machine->estimates),
                               machine->figures[shown[i]->figure]);
        spare -= 2 + widths[i];
    }
    page_repeat(page, STYLE_PLAIN, " ", MIN(spare, LABEL_WIDTH));
    for (unsigned i = 0; i < count; i++) {
        if (i)
            put_item(page, "", widths[i]);
        page_put(page, shown[i]->style, shown[i]->patterns[page->is_utf8]);
        page_printf(page, STYLE_PLAIN, "%s ", machine_quantities[shown[i]->figure].heading);
        page_put(page, STYLE_STRONG, numbers[i]);
    }
    page_end_line(page);
}

static void draw_topdown(struct page *page, const struct machine *machine)
{
    const double *figures = machine->figures;
    const bool has_parts = isfinite(figures[MACHINE_MEMORY]) && isfinite(figures[MACHINE_CORE]);
    const int width = CLAMP(page->width - LABEL_WIDTH, 0, WIDEST_BAR);
    const struct segment *shown[G_N_ELEMENTS(segments)];
    unsigned count = 0;
    double whole = 0, done = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(segments); i++) {
        if (has_parts ? segments[i].figure == MACHINE_BACKEND
                      : segments[i].figure > MACHINE_BACKEND)
            continue;
        shown[count++] = &segments[i];
        whole += figures[segments[i].figure];
    }
    if (!isfinite(whole) || whole <= 0)
        return;
    page_put_cell(page, STYLE_STRONG, "Top-down", LABEL_WIDTH);
    for (unsigned i = 0; i < count; i++) {
        done += figures[shown[i]->figure];
        page_repeat(page, shown[i]->style, shown[i]->patterns[page->is_utf8],
                    LABEL_WIDTH + (int)lround(width * done / whole) - page->column);
    }
    page_end_line(page);
    draw_legend(page, machine, shown, count);
}

static void draw_absence(struct page *page, const char *what, const char *reason)
{
    g_autofree char *text = g_strdup_printf("No %s: %s", what, reason);

    page_wrap(page, STYLE_FAINT, text, REASON_LINES);
}

void draw_machine(struct page *page, const struct readings *readings, const struct machine *machine)
{
    draw_title(page, readings);
    if (readings->problem) {
        page_printf(page, STYLE_RED, "Cannot read %s: %s",
                    readings->client->is_archive ? "all of the archive" : "from pmcd",
                    readings->problem);
        page_end_line(page);
    }
    if (!readings_have_step(readings))
        return;
    draw_figures(page, machine, "CPU", MACHINE_BUSY, MACHINE_HEAT_LIMIT);
    draw_figures(page, machine, "VMware", MACHINE_VM_USED, MACHINE_VM_SWAPPED);
    draw_memory(page, machine, (unsigned)MAX(page->height / 3 - 3, 0));
    draw_topdown(page, machine);
    if (machine->verdict)
        page_wrap(page, STYLE_STRONG, machine->verdict, 2);
    for_each_item(const struct absence, absence, machine->absences)
        draw_absence(page, absence->what, absence->reason);
}

/* Those that a column may need, so that it does not move from step to step. */
static int column_width(const struct quantity *column, const struct table_layout *layout)
{
    static const int widths[] = {
        [IN_RATIO] = 4,     [IN_PERCENT] = 5, [IN_LOAD] = 5,  [IN_RATE] = 5,   [IN_BYTES] = 8,
        [IN_BYTE_RATE] = 9, [IN_HERTZ] = 8,   [IN_WATTS] = 7, [IN_SECONDS] = 7
    };

    return MAX(widths[column->unit],
               (int)(strlen(estimate_mark(column->accuracy, layout->estimates)) +
                     strlen(column->heading)));
}

/* Returns a bit for each column that fits, and lowers *room by what they take. */
static unsigned choose_columns(const struct table *table, const struct table_layout *layout,
                               int narrowest, int *room)
{
    const struct quantity *columns = table->type->columns;
    unsigned chosen = layout->sorted_by == BY_NAME ? 0 : table->columns & 1U << layout->sorted_by;

    *room -= chosen ? 2 + column_width(&columns[layout->sorted_by], layout) : 0;
    for (unsigned i = 0; columns[i].key; i++) {
        const int width = 2 + column_width(&columns[i], layout);

        if (!((table->columns & ~chosen) >> i & 1))
            continue;
        if (*room - width < narrowest)
            break;
        chosen |= 1U << i;
        *room -= width;
    }
    return chosen;
}

static void draw_heading(struct page *page, const struct table *table,
                         const struct table_layout *layout, unsigned chosen, int name_width)
{
    const struct quantity *columns = table->type->columns;

    page_put_cell(page, layout->sorted_by == BY_NAME ? STYLE_CHOSEN : STYLE_HEADING,
                  table->type->heading, name_width);
    for (int i = 0; columns[i].key; i++) {
        g_autofree char *heading = g_strconcat(
            estimate_mark(columns[i].accuracy, layout->estimates), columns[i].heading, NULL);

        if (chosen >> i & 1)
            page_printf(page, i == layout->sorted_by ? STYLE_CHOSEN : STYLE_HEADING, "  %*s",
                        column_width(&columns[i], layout), heading);
    }
    if (page->height != INT_MAX)
        page_repeat(page, STYLE_HEADING, " ", page->width - page->column);
    page_end_line(page);
}

void draw_table(struct page *page, const struct table *table, const struct table_layout *layout)
{
    const struct quantity *columns = table->type->columns;
    const struct table_row *rows = &g_array_index(table->rows, struct table_row, 0);
    const unsigned end = layout->first + MIN(layout->count, table->rows->len - layout->first);
    const bool has_short_names = table->type == &table_types[TABLE_CPUS];
    int name_width = MIN(page->width, LABEL_WIDTH + WIDEST_BAR);

    if (table->excuse) {
        draw_absence(page, has_short_names ? "values for each CPU" : table->type->key,
                     table->excuse);
        return;
    }

    const int narrowest = has_short_names ? (int)strlen("cpu1000") : NARROWEST_NAME;
    const unsigned chosen = choose_columns(table, layout, narrowest, &name_width);
    name_width = has_short_names ? narrowest : MAX(name_width, 0);
    draw_heading(page, table, layout, chosen, name_width);
    for (unsigned row = layout->first; row < end; row++) {
        g_autofree char *title = table_title(table, &rows[row]);

        page_put_cell(page, STYLE_PLAIN, title, name_width);
        for (unsigned i = 0; columns[i].key; i++)
            if (chosen >> i & 1)
                page_printf(page, isinf(rows[row].values[i]) ? STYLE_YELLOW : STYLE_PLAIN, "  %*s",
                            column_width(&columns[i], layout),
                            number_format(rows[row].values[i], columns[i].unit).text);
        page_end_line(page);
    }
}
