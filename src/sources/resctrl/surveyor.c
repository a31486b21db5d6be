#include "sources/resctrl/surveyor.h"

#include "sources/numbers.h"
#include "util/each.h"

#include <errno.h>
#include <unistd.h>

#define QUICK (50 * MILLISECOND)
#define PATIENCE (2 * QUICK)
#define REST_FACTOR 10 /* so that slow surveys take a tenth of one CPU */
#define STUCK_AFTER (5 * SECOND)
#define INTEREST_LASTS (600 * SECOND) /* after a fetch */

/* Whether there is anything to survey. Where there is no resctrl, this is all that it costs. */
static enum source_state presence(const struct plan *plan, GString *reason)
{
    if (!plan_has_preset(plan, "resctrl"))
        return because(SOURCE_OFF, reason, "'resctrl' is not among the presets");
    if (access(RESCTRL_PATH "/mon_data", R_OK) == 0)
        return plan->spared_cpus
                   ? because(SOURCE_OFF, reason,
                             "reading it could interrupt a nohz_full CPU: " TO_COUNT_NOHZ_FULL)
                   : SOURCE_WORKING;
    if (errno == EACCES)
        return because(SOURCE_FAILING, reason, "the agent's user may not read " RESCTRL_PATH);
    if (!reason)
        return SOURCE_ABSENT;
    if (access(RESCTRL_PATH "/info", F_OK) == 0)
        return because(SOURCE_ABSENT, reason, "this processor's resctrl does not monitor");
    if (access(RESCTRL_PATH, F_OK) == 0)
        return because(SOURCE_ABSENT, reason,
                       "not mounted: mount -t resctrl resctrl " RESCTRL_PATH);
    return because(SOURCE_ABSENT, reason, "the processor or the kernel has no resctrl");
}

/* From one survey to the next, or 0 while fetches wait for their own. */
static uint64_t period(const struct surveyor *surveyor)
{
    const struct survey *survey = surveyor->groups.survey;

    /* One that was held up must not put off the next for long. */
    return survey && survey->length > QUICK
               ? CLAMP(REST_FACTOR * survey->length, SECOND, 2 * STUCK_AFTER)
               : 0;
}

static void adopt(struct surveyor *surveyor, struct survey *survey)
{
    if (!survey)
        return;
    surveyor->started_at = NEVER;
    resctrl_groups_follow(&surveyor->groups, survey);
    loop_set_timer(surveyor->context->loop, &surveyor->timer,
                   period(surveyor) ? survey->began + period(surveyor) : NEVER);
}

static void work(void *data)
{
    const struct surveyor *surveyor = data;

    g_async_queue_push(surveyor->surveys, survey_take(surveyor->owners));
}

static void on_done(void *data)
{
    struct surveyor *surveyor = data;

    adopt(surveyor, g_async_queue_try_pop(surveyor->surveys));
}

static void start(struct surveyor *surveyor)
{
    /* Groups that have been forgotten need their owners again. */
    if (!surveyor->groups.survey) {
        owners_free(surveyor->owners);
        surveyor->owners = owners_new();
    }
    surveyor->started_at = clock_now();
    task_start(surveyor->context->tasks, work, on_done, surveyor);
}

static void on_due(void *data)
{
    struct surveyor *surveyor = data;

    if (surveyor->started_at == NEVER && clock_now() < surveyor->wanted_at + INTEREST_LASTS &&
        presence(surveyor->context->plan, NULL) == SOURCE_WORKING)
        start(surveyor);
}

void surveyor_open(void *self)
{
    struct surveyor *surveyor = self;

    surveyor->groups.domains = surveyor->context->domains;
    surveyor->groups.gaps = &surveyor->context->gaps[SOURCE_RESCTRL];
    surveyor->surveys = g_async_queue_new();
    surveyor->timer = (struct timer){ on_due, surveyor };
    surveyor->started_at = NEVER;
}

void surveyor_close(void *self)
{
    struct surveyor *surveyor = self;

    loop_set_timer(surveyor->context->loop, &surveyor->timer, NEVER);
    resctrl_groups_follow(&surveyor->groups, NULL);
    g_async_queue_unref(surveyor->surveys);
    owners_free(surveyor->owners);
}

static uint64_t age_of(const struct surveyor *surveyor, uint64_t now)
{
    const struct survey *survey = surveyor->groups.survey;

    return survey && now - survey->began < period(surveyor) + STUCK_AFTER ? now - survey->began
                                                                          : NEVER;
}

void surveyor_refresh(void *self)
{
    struct surveyor *surveyor = self;
    const uint64_t now = clock_now();
    const uint64_t deadline = CLAMP(surveyor->context->deadline, now, now + PATIENCE);

    if (presence(surveyor->context->plan, NULL) != SOURCE_WORKING) {
        surveyor->age = NEVER;
        if (surveyor->started_at == NEVER)
            resctrl_groups_follow(&surveyor->groups, NULL);
        return;
    }
    surveyor->wanted_at = now;
    surveyor->age = age_of(surveyor, now);
    if (surveyor->started_at != NEVER || (period(surveyor) && surveyor->age != NEVER))
        return;
    start(surveyor);
    adopt(surveyor, g_async_queue_timeout_pop(surveyor->surveys, (deadline - now) / MICROSECOND));
    if (surveyor->started_at == NEVER)
        surveyor->age = 0;
}

enum source_state surveyor_state(void *self, GString *reason)
{
    const struct surveyor *surveyor = self;
    const struct survey *survey = surveyor->groups.survey;
    const enum source_state state = presence(surveyor->context->plan, reason);
    unsigned refused = 0;

    if (state != SOURCE_WORKING)
        return state;
    if (surveyor->started_at != NEVER && clock_now() > surveyor->started_at + STUCK_AFTER)
        return because(SOURCE_FAILING, reason, "a read of " RESCTRL_PATH " does not return");
    reason_add(reason, "reading the groups in " RESCTRL_PATH);
    if (!survey || !reason)
        return state;
    for_each_pointer(const struct surveyed_group, group, survey->groups)
        refused += group->was_refused;
    if (refused)
        reason_add(reason, "; the kernel has no value for %u of %u", refused, survey->groups->len);
    if (period(surveyor))
        reason_add(reason, "; that takes %.0f ms, so values are up to %.1f s old",
                   (double)survey->length / MILLISECOND,
                   (double)(period(surveyor) + survey->length) / SECOND);
    return state;
}
