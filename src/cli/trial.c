#include "cli/trial.h"

#include "plan/identifiers.h"
#include "plan/planner.h"
#include "util/each.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <pcp/pmapi.h>
#include <sched.h>

#define PATIENCE (3 * SECOND)
#define PAUSE (20 * MILLISECOND)

static void open_here(void *data, const struct open_request *request, struct open_result *result)
{
    const struct trial *trial = data;

    open_group(trial->plan, request, result);
}

static bool may_count(void)
{
    const struct encoding clock = { .type = PERF_TYPE_SOFTWARE };
    const int error = open_probe(&clock, (unsigned)sched_getcpu());

    return error != EACCES && error != EPERM;
}

static struct plan *make_plan(const char *root, const char *path, GError **error)
{
    g_autofree char *usual =
        g_strconcat(root, pmGetConfig("PCP_SYSCONF_DIR"), "/" CONFIG_NAME, NULL);
    struct config *config = path ? config_load_draft(path) : config_load(usual);
    struct plan *plan = NULL;

    if (path && !config->found)
        (void)fail(error, ERROR_INVALID, "%s: no such file", config->path);
    else
        plan = planner_run(config, root, NULL, error);
    config_free(config);
    return plan;
}

static void admit(struct plan *plan, const char *root)
{
    g_autofree char *directory = g_strconcat(root, pmGetConfig("PCP_VAR_DIR"), NULL);
    struct identifiers *identifiers = identifiers_load(directory);

    identifiers_admit(identifiers, plan);
    if (identifiers_problem(identifiers))
        g_ptr_array_add(plan->problems, g_strdup(identifiers_problem(identifiers)));
    identifiers_free(identifiers);
}

bool trial_begin(struct trial *trial, const char *root, const char *path, GError **error)
{
    *trial = (struct trial){ .plan = make_plan(root, path, error) };
    if (!trial->plan)
        return false;
    admit(trial->plan, root);
    trial->opened = !*root && may_count();
    trial->counters = counters_new((struct group_opener){ open_here, trial },
                                   trial->opened ? COUNTERS_SHARE(open_raise_limit()) : SIZE_MAX);
    counters_apply(trial->counters, trial->plan);
    trial->traffic = traffic_new(trial->counters);
    traffic_replan(trial->traffic, trial->plan->problems);
    if (trial->opened)
        counters_tend(trial->counters, NEVER);
    return true;
}

static bool any_is_waiting(const struct trial *trial)
{
    counters_begin_round(trial->counters);
    for_each_pointer(const struct planned_event, event, trial->plan->events) {
        const enum event_state state =
            series_state(counters_series(trial->counters, event->name), NULL);

        /* A starved group may yet be split into ones that run. */
        if (state == EVENT_STARTING || state == EVENT_STARVED)
            return true;
    }
    return false;
}

void trial_settle(const struct trial *trial)
{
    const uint64_t deadline = clock_now() + PATIENCE;

    while (trial->opened && any_is_waiting(trial) && clock_now() < deadline) {
        g_usleep(PAUSE / MICROSECOND);
        counters_tend(trial->counters, NEVER);
    }
}

void trial_end(struct trial *trial)
{
    traffic_free(trial->traffic);
    counters_free(trial->counters);
}
