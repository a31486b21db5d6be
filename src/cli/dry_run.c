#include "cli/dry_run.h"

#include "plan/planner.h"
#include "util/each.h"

#include <errno.h>
#include <sched.h>

#define PATIENCE (3 * SECOND)
#define PAUSE (20 * MILLISECOND)

static bool open_here(void *data, const struct open_request *request, struct open_result *result)
{
    const struct dry_run *run = data;

    open_group(run->set.context.plan, request, result);
    return true;
}

static bool may_count(void)
{
    const struct encoding clock = { .type = PERF_TYPE_SOFTWARE };
    const int error = open_probe(&clock, (unsigned)sched_getcpu());

    return error != EACCES && error != EPERM;
}

/* Takes over `config`. */
static bool begin(struct dry_run *run, const char *root, struct config *config, GError **error)
{
    g_autofree char *var_dir = g_strconcat(root, pmGetConfig("PCP_VAR_DIR"), NULL);
    const struct source_context *context = &run->set.context;
    struct plan *plan = planner_run(config, root, NULL, VENDOR_WAIT, error);

    config_free(config);
    if (!plan)
        return false;
    run->opened = !*root && may_count();
    source_set_open(&run->set, sources, var_dir, 0,
                    (struct group_opener){ open_here, close_directly, run },
                    run->opened ? COUNTERS_SHARE(open_raise_limit()) : SIZE_MAX);
    source_set_adopt(&run->set, plan);
    if (identifiers_problem(context->identifiers))
        g_ptr_array_add(plan->problems, g_strdup(identifiers_problem(context->identifiers)));
    if (run->opened)
        counters_tend(context->counters);
    return true;
}

bool dry_run_begin(struct dry_run *run, const char *root, const char *path, GError **error)
{
    g_autofree char *usual =
        g_strconcat(root, pmGetConfig("PCP_SYSCONF_DIR"), "/" CONFIG_NAME, NULL);
    struct config *config = config_load(source_part_types(), path ?: usual, path != NULL);

    if (!path || config->found)
        return begin(run, root, config, error);
    error_set(error, ERROR_INVALID, "%s: no such file", config->path);
    config_free(config);
    return false;
}

bool dry_run_begin_preset(struct dry_run *run, const char *preset, GError **error)
{
    g_autoptr(GString) text = g_string_new("[agent]\npresets = ");

    g_string_append(text, preset);
    return begin(run, "", config_parse(source_part_types(), CONFIG_NAME, text), error);
}

static bool any_is_waiting(const struct dry_run *run)
{
    counters_begin_round(run->set.context.counters);
    for_each_pointer(const struct planned_event, event, run->set.context.plan->events) {
        const enum event_state state =
            series_state(counters_series(run->set.context.counters, event->name), NULL);

        /* A starved group may yet be split into ones that run. */
        if (state == EVENT_STARTING || state == EVENT_STARVED)
            return true;
    }
    return false;
}

void dry_run_settle(const struct dry_run *run)
{
    const uint64_t deadline = clock_now() + PATIENCE;

    while (run->opened && any_is_waiting(run) && clock_now() < deadline) {
        g_usleep(PAUSE / MICROSECOND);
        counters_tend(run->set.context.counters);
    }
}
