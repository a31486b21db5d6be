#include "cli/client.h"

#include <stdlib.h>
#include <string.h>

#define SHORTEST_INTERVAL 0.01
#define DAY 86400.0

void client_options_clear(struct client_options *options)
{
    g_free(options->host);
    g_free(options->archive);
    g_free(options->start);
    g_free(options->end);
    g_free(options->interval);
}

static struct timespec timespec_of(double time)
{
    struct timespec converted;

    pmtimespecFromReal(time, &converted);
    return converted;
}

/* Takes over libpcp's message, which repeats the text and ends with a line that points into it. */
static bool fail_to_parse(const char *what, const char *text, char *message, GError **error)
{
    char *pointer = strstr(message, "^ -- ");

    error_set(error, ERROR_INVALID, "'%s' is not %s: %s", text, what,
              g_strstrip(pointer ? pointer + strlen("^ -- ") : message));
    free(message);
    return false;
}

static bool parse_interval(const char *text, double *seconds, GError **error)
{
    struct timespec interval;
    char *message = NULL;

    if (pmParseHighResInterval(text, &interval, &message) < 0)
        return fail_to_parse("an interval, such as 2 or 5min", text, message, error);
    *seconds = pmtimespecToReal(&interval);
    return *seconds >= SHORTEST_INTERVAL ||
           fail(error, ERROR_INVALID, "the interval must be at least %g seconds",
                SHORTEST_INTERVAL);
}

/* libpcp takes a time of day for the first after `since`, and anything else from the first record.
 */
static bool parse_window(const struct client *client, double since, const char *start_text,
                         const char *end_text, double window[2], GError **error)
{
    const bool is_time_of_day = g_regex_match_simple(
        "^@ *\\d+:[\\d:.]+ *([ap]m)?$", start_text ?: "", G_REGEX_RAW | G_REGEX_CASELESS, 0);
    const struct timespec first = timespec_of(
        is_time_of_day ? MAX(client->first, MIN(since, client->last - DAY + 1)) : client->first);
    const struct timespec last = timespec_of(client->last);
    struct timespec start, end, origin;
    char *message = NULL;

    if (pmParseHighResTimeWindow(start_text, end_text, NULL, NULL, &first, &last, &start, &end,
                                 &origin, &message) < 0) {
        g_autofree char *text =
            g_strjoin("' to '", start_text ?: end_text, start_text ? end_text : NULL, NULL);

        return fail_to_parse("a time in this archive", text, message, error);
    }
    window[0] = pmtimespecToReal(&start);
    window[1] = pmtimespecToReal(&end);
    return true;
}

bool client_parse_time(const struct client *client, const char *text, double near, double *time,
                       GError **error)
{
    double window[2];

    if (!parse_window(client, near - DAY / 2, text, NULL, window, error))
        return false;
    *time = window[0];
    return true;
}

static bool measure_archive(struct client *client, const struct client_options *options,
                            GError **error)
{
    pmHighResResult *record = NULL;
    struct timespec last;
    double window[2];
    int status = pmFetchHighResArchive(&record);

    if (status >= 0) {
        client->first = pmtimespecToReal(&record->timestamp);
        pmFreeHighResResult(record);
        status = pmGetHighResArchiveEnd(&last);
    }
    if (status < 0)
        return fail(error, ERROR_FAILED, "%s: %s", options->archive, pmErrStr(status));
    client->last = pmtimespecToReal(&last);
    if (!parse_window(client, client->last, options->start, options->end, window, error))
        return false;
    client->start = window[0];
    client->end = window[1];
    client_seek(client->start);
    return true;
}

bool client_open(struct client *client, const struct client_options *options, GError **error)
{
    const char *source = options->archive ?: options->host ?: "local:";

    *client = (struct client){ .context = -1,
                               .is_archive = options->archive != NULL,
                               .is_local = !options->archive && !options->host };
    if (options->archive && options->host)
        return fail(error, ERROR_INVALID, "give -h or -a, not both");
    if (!options->archive && (options->start || options->end))
        return fail(error, ERROR_INVALID, "-S and -T are times in an archive, so they need -a");
    if (options->interval && !parse_interval(options->interval, &client->interval, error))
        return false;

    g_setenv("PCP_DERIVED_CONFIG", "", TRUE);
    client->context =
        pmNewContext(client->is_archive ? PM_CONTEXT_ARCHIVE : PM_CONTEXT_HOST, source);
    if (client->context < 0 && client->is_local)
        return fail(error, ERROR_FAILED,
                    "cannot reach this machine's pmcd: %s; start it with "
                    "'sudo systemctl start pmcd'",
                    pmErrStr(client->context));
    if (client->context < 0)
        return fail(error, ERROR_FAILED, "%s: %s", source, pmErrStr(client->context));
    pmGetContextHostName_r(client->context, client->host, sizeof(client->host));
    if (!client->is_archive || measure_archive(client, options, error))
        return true;
    client_close(client);
    return false;
}

void client_close(const struct client *client)
{
    pmDestroyContext(client->context);
}

void client_seek(double time)
{
    const struct timespec when = timespec_of(time);

    pmSetModeHighRes(PM_MODE_FORW, &when, &(struct timespec){ 0 });
}
