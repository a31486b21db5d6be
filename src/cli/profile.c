/* hwperf profile: where the samples fell, live, in an archive or in libhwperf's reports. */
#include "cli/commands.h"

#include "cli/profile_print.h"
#include "cli/profile_select.h"
#include "profiles/labels.h"
#include "util/each.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#define USUAL_ROWS 20

struct wishes {
    struct client_options client;
    struct profile_selection selection;
    gboolean folded, svg, pprof, inclusive;
    char *output, *baseline, *by, *event;
    int rows;
};

static void append_time(GString *text, const char *before, double time, const char *format)
{
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_local((gint64)MIN(time, G_MAXUINT32));
    g_autofree char *written = moment ? g_date_time_format(moment, format) : NULL;

    g_string_append_printf(text, "%s%s", before, written ?: "?");
}

static char *make_title(const struct profile_input *input, const GPtrArray *list)
{
    const struct profile_window *window = &input->window;
    g_autoptr(GString) text = g_string_new(NULL);
    uint64_t samples = 0;

    for_each_pointer(const struct profile_node, node, list)
        samples += node->samples;
    g_string_printf(text, "%s: %" PRIu64, input->origin, samples);
    if (samples != window->samples)
        g_string_append_printf(text, " of %" PRIu64, window->samples);
    g_string_append_printf(text, " samples of %s", window->event);
    if (window->seconds > 0) {
        g_string_append_printf(text, " in %.1f s", window->seconds);
        append_time(text, ", ", window->earliest, "%F %T");
        append_time(text, " to ", window->latest,
                    window->latest - window->earliest < 86400 ? "%T %Z" : "%F %T %Z");
    }
    if (input->baseline.seconds > 0)
        append_time(text, ", against ", input->baseline.earliest, "%F %T");
    if (window->lost)
        g_string_append_printf(text, "; %" PRIu64 " more were lost", window->lost);
    return label_readable(text->str);
}

static bool write_out(const GString *out, const char *path, GError **error)
{
    FILE *file = path ? fopen(path, "we") : stdout;
    const bool is_written = file && fwrite(out->str, 1, out->len, file) == out->len;

    return ((!path || !file || fclose(file) == 0) && is_written) ||
           fail(error, ERROR_FAILED, "cannot write %s: %s", path ?: "the output",
                g_strerror(errno));
}

/* Negative if there is no such word. */
static int rows_for(const char *by)
{
    static const char *const words[] = { [ROWS_APART] = "",
                                         [ROWS_BY_FUNCTION] = "function",
                                         [ROWS_BY_COMMAND] = "command",
                                         [ROWS_BY_CGROUP] = "cgroup" };
    int rows = G_N_ELEMENTS(words) - 1;

    while (rows >= 0 && !g_str_equal(words[rows], by ?: ""))
        rows--;
    return rows;
}

static bool show(const struct profile_input *input, const struct wishes *wishes, GError **error)
{
    g_autoptr(profile_t) profile = profile_select(input, &wishes->selection);
    g_autoptr(GPtrArray) list = profile_list(profile);
    g_autoptr(GString) out = g_string_new(NULL);

    if (input->window.other_event) {
        g_autofree char *other = label_readable(input->window.other_event);

        command_fail("samples of %s are left out; --event chooses them", other);
    }
    if (!profile->root.child)
        return fail(error, ERROR_FAILED, "%s",
                    input->window.samples
                        ? "no sample matches; --by command lists the commands and their cgroups"
                        : "there were no samples");

    g_autofree char *title = make_title(input, list);
    struct profile_view view = { input,
                                 list,
                                 title,
                                 wishes->baseline != NULL,
                                 .rows = (enum profile_rows)rows_for(wishes->by),
                                 (unsigned)wishes->rows,
                                 wishes->inclusive };
    for (const struct profile_node *workload = profile->root.child; workload;
         workload = workload->sibling)
        view.shows_workloads |= *workload->name && !g_str_equal(workload->name, "/");
    if (wishes->folded)
        profile_print_folded(&view, out);
    else if (wishes->svg)
        profile_print_svg(&view, out);
    else if (wishes->pprof)
        profile_print_pprof(&view, out);
    else
        profile_print_table(&view, out);
    return write_out(out, wishes->output, error);
}

static const char *find_misuse(const struct wishes *wishes, bool has_files)
{
    const struct client_options *client = &wishes->client;

    if (wishes->folded + wishes->svg + wishes->pprof > 1)
        return "choose one of --folded, --svg and --pprof";
    if (wishes->pprof && !wishes->output && isatty(STDOUT_FILENO))
        return "--pprof is not text, so it needs -o FILE";
    if (has_files &&
        (client->host || client->archive || client->start || client->end || client->interval))
        return "a report has no host or times; an archive goes after -a";
    if (client->archive && client->end && client->interval)
        return "give -T or -t, not both";
    if (wishes->baseline && (!client->start || !(client->end || client->interval)))
        return "--baseline needs a window of an archive: -a, -S, and -T or -t";
    if (rows_for(wishes->by) < 0)
        return "--by takes function, command or cgroup";
    return wishes->rows < 0 ? "-n cannot be negative" : NULL;
}

static int run(const struct wishes *wishes, char **paths)
{
    const char *misuse = find_misuse(wishes, *paths != NULL);
    g_auto(profile_input_t) input = { .window.event = g_strdup(wishes->event) };
    g_autoptr(GError) error = NULL;

    if (misuse) {
        command_fail("%s; try 'hwperf profile --help'", misuse);
        return EXIT_USAGE;
    }
    for (char **file = wishes->selection.symbol_files; file && *file; file++)
        if (access(*file, R_OK) != 0)
            return command_fail("%s: %s", *file, g_strerror(errno));
    if ((*paths ? profile_input_from_reports(&input, paths, &error)
                : profile_input_from_pcp(&input, &wishes->client, wishes->baseline, &error)) &&
        show(&input, wishes, &error))
        return EXIT_SUCCESS;
    command_fail("%s", error->message);
    return error->code == ERROR_INVALID && !*paths ? EXIT_USAGE : EXIT_FAILURE;
}

int command_profile(int argc, char **argv)
{
    struct wishes wishes = { .rows = USUAL_ROWS };
    struct profile_selection *selection = &wishes.selection;
    const GOptionEntry options[] = {
        CLIENT_OPTIONS(wishes.client, "Sample for that long (5), or take that much of an archive"),
        { "baseline", 0, 0, G_OPTION_ARG_FILENAME, &wishes.baseline,
          "Compare with as long a window from there", "TIME" },
        { "command", 0, 0, G_OPTION_ARG_FILENAME, &selection->command, "Keep only such commands",
          "GLOB" },
        { "cgroup", 0, 0, G_OPTION_ARG_FILENAME, &selection->cgroup,
          "Keep only such workloads, by path or by name", "GLOB" },
        { "event", 0, 0, G_OPTION_ARG_FILENAME, &wishes.event,
          "Choose among several recorded events", "SPEC" },
        { "symbols", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &selection->symbol_files,
          "Name stripped code from this debug file too", "FILE" },
        { "by", 0, 0, G_OPTION_ARG_FILENAME, &wishes.by,
          "Merge rows by function, command or cgroup", "KEY" },
        { "inclusive", 0, 0, G_OPTION_ARG_NONE, &wishes.inclusive, "Sort by total, not by self",
          NULL },
        { "rows", 'n', 0, G_OPTION_ARG_INT, &wishes.rows,
          "Show N rows (" G_STRINGIFY(USUAL_ROWS) "), or 0 for all", "N" },
        { "folded", 0, 0, G_OPTION_ARG_NONE, &wishes.folded, "Write one line for each stack",
          NULL },
        { "svg", 0, 0, G_OPTION_ARG_NONE, &wishes.svg, "Write a flame graph", NULL },
        { "pprof", 0, 0, G_OPTION_ARG_NONE, &wishes.pprof, "Write pprof's format", NULL },
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &wishes.output, "Write to FILE", "FILE" },
        { 0 },
    };
    const int status =
        command_parse(&argc, &argv, options, INT_MAX - 1) ? run(&wishes, argv + 1) : EXIT_USAGE;
    char *const texts[] = { selection->command, selection->cgroup, wishes.output,
                            wishes.baseline,    wishes.by,         wishes.event };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(selection->symbol_files);
    client_options_clear(&wishes.client);
    return status;
}
