/* hwperf: the command that goes with the agent. */
#include "cli/commands.h"

#include "util/files.h"
#include "util/nearest.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const struct command {
    const char *name;
    const char *operands;
    const char *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    { "top", "", "Show how much, who and why, live or from an archive", command_top },
    { "profile", "[FILE...]", "Show hot functions or a flame graph, live or past",
      command_profile },
    { "list", "[PATTERN]", "Show the events that this machine can count", command_list },
    { "check", "[FILE]", "Show what the agent would count, and what is wrong", command_check },
    { "calibrate", "[FILE]", "Run known loads and compare them with the counters",
      command_calibrate },
    { "convert", "FILE", "Print the hwperf.conf for a perfevent.conf", command_convert },
    { "pause", "-- CMD...", "Lend the hardware counters to CMD, or --hold NAME", command_pause },
    { "resume", "NAME", "End the pause that --hold NAME began", command_resume },
    { "report", "FILE...", "Print a report that libhwperf wrote", command_report },
    { 0 },
};

static const struct command *find_command(const char *name)
{
    for (const struct command *command = commands; command->name; command++)
        if (g_str_equal(command->name, name))
            return command;
    return NULL;
}

/* Through a pager, only standard error is still the terminal. */
unsigned command_terminal_width(void)
{
    struct winsize size = { 0 };
    uint64_t columns = 0;

    if (number_parse(getenv("COLUMNS") ?: "", &columns) && columns)
        return (unsigned)MIN(columns, G_MAXUINT16);
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ||
                   ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0
               ? size.ws_col
               : 0;
}

int command_fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    (void)fflush(stdout);
    (void)fprintf(stderr, "hwperf: %s\n", message);
    return EXIT_FAILURE;
}

/* GLib's own texts have an ellipsis and curly quotes, which an ASCII locale would show as "?". */
static char *for_locale(const char *text)
{
    return g_get_charset(NULL) ? g_strdup(text) : g_str_to_ascii(text, "C");
}

static void print_help(const char *text)
{
    g_autofree char *shown = for_locale(text);

    (void)fputs(shown, stdout);
}

bool command_parse(int *argc, char ***argv, const GOptionEntry *options, int most)
{
    const struct command *command = find_command(**argv);
    g_autofree char *program = g_strconcat("hwperf ", command->name, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_autoptr(GError) error = NULL;

    g_set_prgname(program);
    g_set_print_handler(print_help);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_strict_posix(context, most == INT_MAX);
    if (options)
        g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse(context, argc, argv, &error)) {
        g_autofree char *valid = g_utf8_make_valid(error->message, -1);
        g_autofree char *message = for_locale(valid);

        command_fail("%s; try '%s --help'", message, program);
        return false;
    }
    if (*argc > 1 && g_str_equal((*argv)[1], "--"))
        memmove(*argv + 1, *argv + 2, (size_t)-- * argc * sizeof(char *));
    if (*argc - 1 > most)
        command_fail("unexpected '%s'; try '%s --help'", (*argv)[most + 1], program);
    return *argc - 1 <= most;
}

static void print_usage(FILE *out)
{
    (void)fputs("Usage: hwperf COMMAND [--help] ...\n\n", out);
    for (const struct command *command = commands; command->name; command++)
        (void)fprintf(out, "  %-9s %-12s %s\n", command->name, command->operands, command->summary);
}

static int unknown_command(const char *name)
{
    struct nearest nearest = nearest_to(name);
    g_autoptr(GError) error = NULL;

    for (const struct command *command = commands; command->name; command++)
        nearest_consider(&nearest, command->name);
    error_set(&error, ERROR_INVALID, "unknown command '%s'", name);
    nearest_suggest(&nearest, "try 'hwperf --help'", &error);
    command_fail("%s", error->message);
    return EXIT_USAGE;
}

static int run(int argc, char **argv)
{
    const struct command *command = argc > 1 ? find_command(argv[1]) : NULL;

    if (command)
        return command->run(argc - 1, argv + 1);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (g_str_equal(argv[1], "--version"))
        puts("hwperf " HWPERF_VERSION);
    else if (g_strv_contains((const char *const[]){ "--help", "-h", "help", NULL }, argv[1]))
        print_usage(stdout);
    else
        return unknown_command(argv[1]);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    (void)setlocale(LC_CTYPE, "");

    const int status = run(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return command_fail("cannot write the output");
    return status;
}
