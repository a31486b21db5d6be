/* hwperf convert: the hwperf.conf for a perfevent.conf. */
#include "cli/commands.h"

#include "plan/config.h"
#include "plan/conversion.h"
#include "sources/list.h"
#include "util/files.h"

#include <stdio.h>
#include <stdlib.h>

/* The agent has limits that perfevent has not. */
static bool check_result(const char *path, const GString *text, GError **error)
{
    if (text->len > CONFIG_SIZE_LIMIT)
        return fail(error, ERROR_INVALID, "%s: the result would pass the limit of %zu KiB", path,
                    CONFIG_SIZE_LIMIT / 1024);

    struct config *config = config_parse(source_part_types(), "result", text);
    const bool is_usable =
        !config->problems->len || fail(error, ERROR_INVALID, "%s: the agent would refuse the %s",
                                       path, (const char *)config->problems->pdata[0]);
    config_free(config);
    return is_usable;
}

int command_convert(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    unsigned left_out = 0;
    struct stat info;

    if (!command_parse(&argc, &argv, NULL, 1))
        return EXIT_USAGE;
    if (argc < 2) {
        command_fail("name the perfevent.conf to convert; try 'hwperf convert --help'");
        return EXIT_USAGE;
    }

    g_autoptr(GString) input = file_read_bounded(argv[1], CONFIG_SIZE_LIMIT, &info, &error);
    g_autoptr(GString) text = input ? conversion_run(argv[1], input, &left_out, &error) : NULL;
    if (!text || !check_result(argv[1], text, &error))
        return command_fail("%s", error->message);
    (void)fputs(text->str, stdout);
    if (left_out)
        command_fail("warning: %u %s not carried over; see '" LEFT_OUT "' in the result", left_out,
                     left_out == 1 ? "line was" : "lines were");
    return EXIT_SUCCESS;
}
