/* A PCP context for a command, from the options that all of PCP's clients have. */
#pragma once

#include "util/error.h"

#include <pcp/pmapi.h>

/* Each is NULL unless it was given. */
struct client_options {
    char *host, *archive, *start, *end, *interval;
};

/* Rows for a list of GOptionEntry. */
/* clang-format off */
#define CLIENT_OPTIONS(options, interval_help) \
    { "host", 'h', 0, G_OPTION_ARG_FILENAME, &(options).host, "Ask the pmcd on HOST", "HOST" }, \
    { "archive", 'a', 0, G_OPTION_ARG_FILENAME, &(options).archive, \
      "Replay an archive, or a folder of them", "ARCHIVE" }, \
    { "start", 'S', 0, G_OPTION_ARG_FILENAME, &(options).start, \
      "Begin there in the archive: the last @03:00, or -10min from its end", "TIME" }, \
    { "finish", 'T', 0, G_OPTION_ARG_FILENAME, &(options).end, \
      "End there: @03:05, or 5min after the start", "TIME" }, \
    { "interval", 't', 0, G_OPTION_ARG_FILENAME, &(options).interval, interval_help, "SECONDS" }
/* clang-format on */

typedef struct client_options client_options_t;
void client_options_clear(struct client_options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(client_options_t, client_options_clear)

/* Times are seconds since the epoch. */
struct client {
    int context; /* it is libpcp's current one */
    bool is_archive;
    bool is_local;   /* live, with no -h */
    char host[256];  /* as the source gives it, so anyone's text */
    double interval; /* 0 without -t */

    /* Of an archive: its first and last records, and the window that -S and -T choose. */
    double first, last, start, end;
};

/* ERROR_INVALID is a mistake in the options. No derived metrics are loaded. */
bool client_open(struct client *client, const struct client_options *options, GError **error);
void client_close(const struct client *client);

/* A time in the archive, written as for -S. One of the day, "@03:00", is the nearest to `near`. */
bool client_parse_time(const struct client *client, const char *text, double near, double *time,
                       GError **error);

/* After this, each fetch gives the archive's next record, from `time` on, as it was logged. */
void client_seek(double time);
