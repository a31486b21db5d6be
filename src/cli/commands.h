/* The subcommands of hwperf. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

#include "util/error.h"

#define EXIT_USAGE 2

int command_top(int argc, char **argv);
int command_profile(int argc, char **argv);
int command_list(int argc, char **argv);
int command_check(int argc, char **argv);
int command_calibrate(int argc, char **argv);
int command_convert(int argc, char **argv);
int command_pause(int argc, char **argv);
int command_resume(int argc, char **argv);
int command_report(int argc, char **argv);

/*
 * Takes the options, which may be NULL, out of argv, and leaves at most `most` operands after
 * argv[0]. Otherwise it says what is wrong and returns false. It answers --help itself.
 */
bool command_parse(int *argc, char ***argv, const GOptionEntry *options, int most);

/* $COLUMNS, or else the terminal's width. 0 if there is neither. */
unsigned command_terminal_width(void);

/* Prints "hwperf: MESSAGE" on standard error, and returns EXIT_FAILURE. */
int command_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);
