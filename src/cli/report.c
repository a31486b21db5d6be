#include "cli/commands.h"

int command_report(int argc, char **argv)
{
    (void)argc;
    return command_fail("%s is not in this release", *argv);
}
