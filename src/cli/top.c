/* hwperf top: how much, who and why on one screen. It reads through PCP alone. */
#include "cli/commands.h"
#include "cli/top_session.h"
#include "util/nearest.h"

#include <stdlib.h>
#include <unistd.h>

#define USUAL_INTERVAL 2
#define USUAL_ROWS 20
#define STEPS_TO_FIND_WORKLOADS 5
#define NOT_GIVEN INT_MIN

struct top_options {
    gboolean is_plain, is_json, keeps_presets;
    int steps, rows;
    char *table, *sort;
};

static bool choose_tables(struct top_session *session, const struct top_options *options,
                          GError **error)
{
    struct nearest nearest = nearest_to(options->table ?: "");

    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        nearest_consider(&nearest, table_types[id].key);
        if (options->table ? g_ascii_strcasecmp(options->table, table_types[id].key) == 0
                           : options->is_json || id <= TABLE_CPUS)
            session->wanted_tables |= 1U << id;
    }
    session->table = (enum table_id)g_bit_nth_lsf(session->wanted_tables, -1);
    session->tries = options->table || options->is_json ? 0 : STEPS_TO_FIND_WORKLOADS;
    return session->wanted_tables ||
           fail_near(&nearest, "choose from workloads, cpus, functions, regions", error,
                     "unknown table '%s'", options->table);
}

static bool choose_order(struct top_session *session, const char *key, GError **error)
{
    struct nearest nearest = nearest_to(key);
    g_autoptr(GString) advice = g_string_new("choose from name");
    bool is_known = g_str_equal(key, "name");

    nearest_consider(&nearest, "name");
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        const struct quantity *columns = table_types[id].columns;

        session->sorted_by[id] = g_str_equal(key, "name") ? BY_NAME : 0;
        for (int i = 0; session->wanted_tables >> id & 1 && columns[i].key; i++) {
            nearest_consider(&nearest, columns[i].key);
            if (id == session->table)
                g_string_append_printf(advice, ", %s", columns[i].key);
            if (g_str_equal(columns[i].key, key) ||
                g_ascii_strcasecmp(columns[i].heading, key) == 0) {
                session->sorted_by[id] = i;
                is_known = true;
            }
        }
    }
    return is_known || fail_near(&nearest, advice->str, error, "unknown column '%s'", key);
}

static bool prepare(struct top_session *session, const struct top_options *options,
                    const struct client_options *source, GError **error)
{
    const int rows = options->rows != NOT_GIVEN ? options->rows : options->is_json ? 0 : USUAL_ROWS;

    if (options->steps != NOT_GIVEN && options->steps < 1)
        return fail(error, ERROR_INVALID, "-n needs a count of at least 1");
    if (rows < 0)
        return fail(error, ERROR_INVALID, "--rows needs a count, or 0 for all");
    if (!choose_tables(session, options, error) ||
        (options->sort && !choose_order(session, options->sort, error)) ||
        !client_open(&session->client, source, error))
        return false;
    session->steps = options->steps == NOT_GIVEN ? UINT_MAX : (unsigned)options->steps;
    session->rows = rows ? (unsigned)rows : UINT_MAX;
    session->borrow_at = session->client.is_local && !options->keeps_presets ? 0 : NEVER;
    session->interval =
        source->interval || session->client.is_archive ? session->client.interval : USUAL_INTERVAL;
    return true;
}

static int run(const struct top_options *options, const struct client_options *source)
{
    struct top_session session = { 0 };
    g_autoptr(GError) error = NULL;
    int status = EXIT_FAILURE;

    if (!prepare(&session, options, source, &error)) {
        command_fail("%s", error->message);
        return error->code == ERROR_INVALID ? EXIT_USAGE : EXIT_FAILURE;
    }
    if (!session_begin(&session, &error))
        command_fail("%s", error->message);
    else if (options->is_plain || options->is_json || !isatty(STDIN_FILENO) ||
             !isatty(STDOUT_FILENO))
        status = top_print(&session, options->is_json);
    else
        status = top_interact(&session);
    session_end(&session);
    return status;
}

int command_top(int argc, char **argv)
{
    g_auto(client_options_t) source = { 0 };
    struct top_options options = { .steps = NOT_GIVEN, .rows = NOT_GIVEN };
    const GOptionEntry entries[] = {
        CLIENT_OPTIONS(source, "The length of a step: 2, or one sample of an archive"),
        { "batch", 'b', 0, G_OPTION_ARG_NONE, &options.is_plain, "Print plain text" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &options.is_json, "Print a line of JSON for each step" },
        { "count", 'n', 0, G_OPTION_ARG_INT, &options.steps, "Stop after COUNT steps", "COUNT" },
        { "table", 0, 0, G_OPTION_ARG_FILENAME, &options.table,
          "Show workloads, cpus, functions or regions", "TABLE" },
        { "sort", 0, 0, G_OPTION_ARG_FILENAME, &options.sort, "Sort by that column, or by name",
          "COLUMN" },
        { "rows", 0, 0, G_OPTION_ARG_INT, &options.rows,
          "Print at most COUNT rows: 20 with -b; 0 is all", "COUNT" },
        { "no-borrow", 0, 0, G_OPTION_ARG_NONE, &options.keeps_presets,
          "Show only what the agent counts already" },
        { 0 },
    };
    const int status =
        command_parse(&argc, &argv, entries, 0) ? run(&options, &source) : EXIT_USAGE;

    g_free(options.table);
    g_free(options.sort);
    return status;
}
