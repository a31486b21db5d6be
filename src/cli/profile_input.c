#include "cli/profile_input.h"

#include "cli/commands.h"
#include "cli/report_data.h"
#include "cli/report_runs.h"
#include "cli/request.h"
#include "cli/titles.h"
#include "profiles/labels.h"
#include "sources/numbers.h"
#include "sources/sampling/planning.h"
#include "util/descriptors.h"
#include "util/each.h"

#include <math.h>
#include <signal.h>

#define USUAL_SECONDS 5
#define FETCH_SECONDS 2.0
#define PATIENCE 20.0 /* seconds, for a profiler that is starting or behind */
#define POLL_SECONDS 0.05
#define HOW_TO_TURN_ON                                                                             \
    "to turn it on, add these lines to hwperf.conf:\n\n    [sampling]\n    event = cycles\n    "   \
    "stacks = yes\n"

static volatile sig_atomic_t is_interrupted;

void profile_input_clear(struct profile_input *input)
{
    profile_free(input->profile);
    g_free(input->window.event);
    g_free(input->window.other_event);
    g_free(input->baseline.event);
    g_free(input->baseline.other_event);
    g_free(input->origin);
    g_clear_pointer(&input->names, g_hash_table_unref);
}

static double time_of_day(void)
{
    return (double)g_get_real_time() / G_USEC_PER_SEC;
}

/* A signal ends it. */
static void rest(double seconds)
{
    struct timespec length;

    pmtimespecFromReal(MAX(seconds, 0), &length);
    nanosleep(&length, NULL);
}

/* Adds the next value to the window, and gives its time, which at an archive's end is infinite. */
static bool fetch(pmID metric, struct profile_window *window, struct profile *profile, double *time,
                  GError **error)
{
    pmHighResResult *result = NULL;
    const int status = pmFetchHighRes(1, &metric, &result);

    *time = INFINITY;
    if (status < 0)
        return status == PM_ERR_EOL ||
               fail(error, ERROR_FAILED, "cannot fetch the profile: %s", pmErrStr(status));

    const pmValueSet *set = result->numpmid ? result->vset[0] : NULL;
    const pmValueBlock *block =
        set && set->numval == 1 && set->valfmt != PM_VAL_INSITU ? set->vlist[0].value.pval : NULL;
    const bool is_sound =
        !block || block->vlen < PM_VAL_HDR_SIZE ||
        profile_decode(block->vbuf, (size_t)block->vlen - PM_VAL_HDR_SIZE, window, profile, error);
    *time = pmtimespecToReal(&result->timestamp);
    pmFreeHighResResult(result);
    return is_sound;
}

/* The state of the source, or -1. The caller frees *reason. */
static int sampling_state(char **reason)
{
    const char *names[] = { "hwperf.source.state", "hwperf.source.reason" };
    pmID metrics[2];
    pmHighResResult *result = NULL;
    int state = -1;

    g_clear_pointer(reason, g_free);
    if (pmLookupName(2, names, metrics) != 2 || pmFetchHighRes(2, metrics, &result) < 0)
        return -1;
    for (int i = 0; i < result->vset[0]->numval; i++)
        if (result->vset[0]->vlist[i].inst == SOURCE_SAMPLING)
            state = result->vset[0]->vlist[i].value.lval;
    for (int i = 0; i < result->vset[1]->numval; i++)
        if (result->vset[1]->vlist[i].inst == SOURCE_SAMPLING &&
            result->vset[1]->valfmt != PM_VAL_INSITU)
            *reason = label_readable(result->vset[1]->vlist[i].value.pval->vbuf);
    pmFreeHighResResult(result);
    return state == SOURCE_RESUMED ? SOURCE_WORKING : state;
}

static bool is_passing(const char *reason)
{
    return g_str_has_prefix(reason, "starting") || g_str_has_prefix(reason, "the profiler");
}

/* If it is off, it is borrowed for as long as *loan stays open. */
static bool await_sampling(const struct client *client, int *loan, GError **error)
{
    const double deadline = time_of_day() + PATIENCE;
    g_autofree char *reason = NULL;
    int state = sampling_state(&reason);

    /* Also if it is on, since that may be only for another borrower. */
    *loan = client->is_local ? request_borrow(LENT_SAMPLING, NULL) : -1;
    while (state != SOURCE_WORKING) {
        state = sampling_state(&reason);
        if (!is_passing(reason ?: "") || time_of_day() > deadline)
            break;
        rest(POLL_SECONDS);
    }
    if (state == SOURCE_OFF && reason && !g_str_has_prefix(reason, "paused") && *loan < 0)
        return fail(
            error, ERROR_FAILED,
            "sampling is off. Run this as root on that machine to borrow it; or\n" HOW_TO_TURN_ON);
    return state == SOURCE_WORKING || fail(error, ERROR_FAILED, "nothing is being sampled: %s",
                                           reason ?: "the agent does not answer");
}

static void on_interrupt(int number)
{
    is_interrupted = number;
}

static bool read_live(struct profile_input *input, const struct client *client, pmID metric,
                      GError **error)
{
    autoclose int loan = -1;
    double time = 0;

    if (!await_sampling(client, &loan, error) ||
        !fetch(metric, &input->window, input->profile, &time, error))
        return false;

    const double began = time_of_day(),
                 end = began + (client->interval > 0 ? client->interval : USUAL_SECONDS);
    sigaction(SIGINT,
              &(struct sigaction){ .sa_handler = on_interrupt,
                                   .sa_flags = (int)(SA_RESETHAND | SA_RESTART) },
              NULL);
    if (isatty(STDERR_FILENO))
        g_printerr("Sampling for %g s; Ctrl-C ends it early.\n", end - began);
    do {
        rest(MIN(FETCH_SECONDS, end - time_of_day()));
        if (!fetch(metric, &input->window, input->profile, &time, error))
            return false;
    } while (!is_interrupted && time_of_day() < end);

    /* A profiler that is reading a large file's symbols tells of the last samples later. */
    const double last = time - POLL_SECONDS * 2, deadline = time_of_day() + PATIENCE;
    const bool samples_another = input->window.other_event && input->window.seconds <= 0;
    while (!samples_another && input->window.latest < last && time_of_day() < deadline) {
        rest(POLL_SECONDS);
        if (!fetch(metric, &input->window, input->profile, &time, error))
            return false;
    }
    return true;
}

static bool read_window(struct profile_window *window, struct profile *profile, pmID metric,
                        GError **error)
{
    client_seek(window->from - 1);
    for (double time = 0; time < window->until + PROFILE_SLACK;)
        if (!fetch(metric, window, profile, &time, error))
            return false;

    g_autofree char *event = label_readable(window->event ?: "");
    return window->seconds > 0 || fail(error, ERROR_FAILED,
                                       "the archive has no samples%s%s from %s; sampling was off, "
                                       "or pmlogger was not running",
                                       window->event ? " of " : "", event,
                                       window->is_baseline ? "the baseline's time" : "that time");
}

static bool read_baseline(struct profile_input *input, const struct client *client, pmID metric,
                          const char *start, GError **error)
{
    struct profile_window *baseline = &input->baseline;

    if (!client_parse_time(client, start, input->window.from, &baseline->from, error))
        return false;
    baseline->until = baseline->from + (input->window.until - input->window.from);
    baseline->event = g_strdup(input->window.event);
    baseline->is_baseline = true;
    if (!read_window(baseline, input->profile, metric, error))
        return false;

    g_autoptr(GPtrArray) list = profile_list(input->profile);
    for_each_pointer(struct profile_node, node, list)
        node->baseline =
            (uint64_t)round((double)node->baseline * input->window.seconds / baseline->seconds);
    return true;
}

static void take_names(GHashTable *names, GHashTable *seen, pmInDom domain, const pmValueSet *set)
{
    for (int i = 0; i < set->numval && set->valfmt != PM_VAL_INSITU; i++) {
        const pmValue *value = &set->vlist[i];
        char *path = NULL;
        pmAtomValue name;

        if (!g_hash_table_add(seen, GINT_TO_POINTER(value->inst)) ||
            pmNameInDom(domain, value->inst, &path) < 0)
            continue;
        if (pmExtractValue(set->valfmt, value, PM_TYPE_STRING, &name, PM_TYPE_STRING) == 0)
            g_hash_table_insert(names, path, name.cp);
        else
            free(path);
    }
}

/* There are some only while the preset cgroups is on. */
static void read_names(GHashTable *names, const struct client *client,
                       const struct profile_window *window)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const char *name = WORKLOAD_NAME_METRIC;
    pmHighResResult *result = NULL;
    pmID metric = PM_ID_NULL;
    pmDesc description;

    if (pmLookupName(1, &name, &metric) < 0 || pmLookupDesc(metric, &description) < 0)
        return;
    if (client->is_archive)
        client_seek(window->from);
    for (bool is_last = false; !is_last && pmFetchHighRes(1, &metric, &result) >= 0;) {
        if (result->numpmid)
            take_names(names, seen, description.indom, result->vset[0]);
        is_last = !client->is_archive || pmtimespecToReal(&result->timestamp) > window->until;
        pmFreeHighResResult(result);
    }
}

char *profile_input_title(const struct profile_input *input, const char *path)
{
    return title_of_workload(path, input->names ? g_hash_table_lookup(input->names, path) : NULL);
}

static bool read_client(struct profile_input *input, const struct client *client,
                        const char *baseline, GError **error)
{
    const char *name = PROFILE_METRIC;
    pmID metric = PM_ID_NULL;

    input->origin = g_strdup(client->host);
    if (pmLookupName(1, &name, &metric) < 0)
        return fail(error, ERROR_FAILED, "%s",
                    client->is_archive ? "the archive has no " PROFILE_METRIC
                                         "; pmlogger records it with the group hwperf/profile"
                                       : "that pmcd has no " PROFILE_METRIC
                                         "; install or upgrade the hwperf agent");
    if (!client->is_archive) {
        input->window.until = INFINITY;
        return read_live(input, client, metric, error);
    }
    input->window.from = client->start;
    input->window.until = client->interval > 0 ? client->start + client->interval : client->end;
    return read_window(&input->window, input->profile, metric, error) &&
           (!baseline || read_baseline(input, client, metric, baseline, error));
}

bool profile_input_from_pcp(struct profile_input *input, const struct client_options *options,
                            const char *baseline, GError **error)
{
    struct client client;

    if (!client_open(&client, options, error))
        return false;
    input->profile = profile_new();

    const bool is_read = read_client(input, &client, baseline, error);
    input->names = g_hash_table_new_full(g_str_hash, g_str_equal, free, free);
    /* A container that has been made again has the same name, and another path. */
    if (is_read && input->baseline.seconds > 0)
        read_names(input->names, &client, &input->baseline);
    if (is_read)
        read_names(input->names, &client, &input->window);
    client_close(&client);
    return is_read;
}

static void add_report_sample(struct profile_input *input, const struct report_sample *sample)
{
    g_autofree char *file = g_path_get_basename(sample_library(sample));
    g_autofree char *module = sample->module ? label_of(file, strlen(file)) : g_strdup(file);
    g_autofree char *function =
        label_function(module, sample->symbol, strlen(sample->symbol ?: ""));
    g_autofree char *command = label_of(input->origin, strlen(input->origin));
    struct profile_node *node = profile_stack(input->profile, "", command);

    if (sample->region) {
        g_autofree char *region =
            label_function("[region]", sample->region->name, strlen(sample->region->name));

        node = profile_child(input->profile, node, region);
    }
    node = profile_child(input->profile, node, function);
    node->samples += sample->samples;
    node->weight += sample->weight;
    input->window.samples += sample->samples;
}

static void print_warnings(struct report *report)
{
    report_warn_of_runs(report);
    for_each_pointer(const struct report_event, event, report->sampled) {
        g_autofree char *text = g_strdup_printf("%s: %s", event->spec, event->problem ?: "");

        if (event->problem)
            report_warn(report, text);
    }
    for_each_pointer(const char, warning, report->warnings) {
        g_autofree char *text = label_readable(warning);

        command_fail("%s", text);
    }
}

static bool take_report(struct profile_input *input, struct report *report, char **paths,
                        GError **error)
{
    struct profile_window *window = &input->window;
    unsigned rank = 0;

    for (; *paths; paths++)
        if (!report_read(report, *paths, error))
            return false;
    print_warnings(report);
    if (!report->sampled->len)
        return fail(error, ERROR_FAILED, "the report has no samples; run with HWPERF_SAMPLE set");
    for_each_item(const struct report_process, process, report->processes) {
        const bool differs = input->origin && g_strcmp0(input->origin, process->program) != 0;

        g_free(input->origin);
        input->origin = g_strdup(differs ? "several programs" : process->program ?: "");
    }
    for_each_pointer(const struct report_event, event, report->sampled) {
        window->event = window->event ?: g_strdup(event->spec);
        if (g_str_equal(event->spec, window->event))
            window->lost += event->lost;
        else if (!window->other_event)
            window->other_event = g_strdup(event->spec);
    }
    for_each_pointer(struct report_region, region, report->regions)
        region->rank = rank++;
    report_name_samples(report);
    for_each_item(const struct report_sample, sample, report->samples)
        if (g_str_equal(sample->event->spec, window->event))
            add_report_sample(input, sample);
    return true;
}

bool profile_input_from_reports(struct profile_input *input, char **paths, GError **error)
{
    struct report *report = report_new(0);

    input->profile = profile_new();

    const bool is_read = take_report(input, report, paths, error);
    report_free(report);
    return is_read;
}
