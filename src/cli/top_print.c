/* hwperf top -b and --json. */
#include "cli/commands.h"
#include "cli/top_session.h"
#include "util/deadline.h"
#include "util/each.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#define USUAL_WIDTH 100

static void write_plainly(const struct page *page, enum style style, const char *text)
{
    (void)page;
    (void)style;
    (void)fputs(text ?: "\n", stdout);
}

static void print_text(struct top_session *session)
{
    struct page page = { (int)command_terminal_width() ?: USUAL_WIDTH, INT_MAX, g_get_charset(NULL),
                         write_plainly };

    draw_machine(&page, session->readings, &session->machine);
    if (readings_have_step(session->readings)) {
        const struct table *table = &session->tables[session->table];
        struct table_layout layout = session_sort(session, session->table);

        layout.count = session->rows;
        page_end_line(&page);
        draw_table(&page, table, &layout);
        if (table->rows->len > layout.count)
            printf("and %u more\n", table->rows->len - layout.count);
    }
    page_end_line(&page);
}

/* A value that the machine lacks is left out, and a gap is null. */
static void set_number(json_t *object, const char *key, double value)
{
    if (!isnan(value))
        json_object_set_new_nocheck(object, key, isinf(value) ? json_null() : json_real(value));
}

static void set_text(json_t *object, const char *key, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

    if (valid)
        json_object_set_new(object, key, json_string(valid));
}

static json_t *append_object(json_t *array)
{
    json_t *object = json_object();

    json_array_append_new(array, object);
    return object;
}

static json_t *add_array(json_t *object, const char *key)
{
    json_t *array = json_array();

    json_object_set_new(object, key, array);
    return array;
}

static void add_absence(json_t *missing, const char *what, const char *reason)
{
    json_t *absence = append_object(missing);

    set_text(absence, "what", what);
    set_text(absence, "reason", reason);
}

static void add_table(json_t *line, struct top_session *session, enum table_id id)
{
    const struct table *table = &session->tables[id];
    const struct quantity *columns = table->type->columns;
    json_t *rows = add_array(line, table->type->key);

    session_sort(session, id);
    if (table->excuse)
        add_absence(json_object_get(line, "missing"), table->type->key, table->excuse);
    for (unsigned number = 0; number < MIN(table->rows->len, session->rows); number++) {
        const struct table_row *row = &g_array_index(table->rows, struct table_row, number);
        g_autofree char *title = table_title(table, row);
        json_t *object = append_object(rows);

        set_text(object, "name", title);
        set_text(object, "instance", row->name);
        json_object_set(object, "labels", (json_t *)table_labels(table, row));
        for (unsigned i = 0; columns[i].key; i++)
            set_number(object, columns[i].key, row->values[i]);
    }
}

static void add_machine(json_t *line, const struct machine *machine)
{
    json_t *multiplexed = add_array(line, "multiplexed");

    for (enum accuracy accuracy = BY_COUNTERS; accuracy < ACCURACY_COUNT; accuracy++)
        if (machine->estimates >> accuracy & 1)
            json_array_append_new(multiplexed, json_string(accuracy_sources[accuracy]));
    for (unsigned i = 0; i < MACHINE_FIGURES; i++)
        set_number(line, machine_quantities[i].key, machine->figures[i]);
    set_text(line, "verdict", machine->verdict);

    json_t *memory = add_array(line, "dram");
    for_each_item(const struct memory_row, row, machine->memory) {
        json_t *object = append_object(memory);

        set_text(object, "name", row->number == (int)PM_IN_NULL ? "all" : row->name);
        set_number(object, "bytes_per_second", row->total);
        set_number(object, "read_bytes_per_second", row->read);
        set_number(object, "write_bytes_per_second", row->write);
        set_number(object, "peak_bytes_per_second", row->peak);
    }

    json_t *missing = add_array(line, "missing");
    for_each_item(const struct absence, absence, machine->absences)
        add_absence(missing, absence->what, absence->reason);
}

static void print_json(struct top_session *session)
{
    const struct readings *readings = session->readings;
    json_auto_t *line = json_object();
    g_autoptr(GDateTime) second = g_date_time_new_from_unix_utc((int64_t)readings->end);
    g_autoptr(GDateTime) end = g_date_time_add_seconds(second, fmod(readings->end, 1));
    g_autofree char *time = g_date_time_format_iso8601(end);

    set_text(line, "host", session->client.host);
    set_text(line, "error", readings->problem);
    if (readings_have_step(session->readings)) {
        set_text(line, "time", time);
        set_number(line, "seconds", readings->end - readings->start);
        add_machine(line, &session->machine);
        for (enum table_id id = 0; id < TABLE_COUNT; id++)
            if (session->wanted_tables >> id & 1)
                add_table(line, session, id);
    }
    json_dumpf(line, stdout, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
    putchar('\n');
}

int top_print(struct top_session *session, bool as_json)
{
    const struct readings *readings = session->readings;
    bool has_printed = false;

    for (; session->steps; session->steps -= session->steps != UINT_MAX) {
        while (!session->client.is_archive && clock_now() < session->due_at)
            poll(NULL, 0, milliseconds_until(session->due_at));
        if (!session_step(session))
            break;
        (as_json ? print_json : print_text)(session);
        has_printed = true;
        if (!session->client.is_archive && fflush(stdout) != 0)
            return EXIT_FAILURE;
    }
    if (readings->problem)
        return command_fail("%s", readings->problem);
    return has_printed ? EXIT_SUCCESS : command_fail(TOO_FEW_SAMPLES);
}
