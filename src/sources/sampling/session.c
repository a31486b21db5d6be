#include "sources/sampling/session.h"

#include "agent/reconciler.h"
#include "pmda/log.h"
#include "sources/sampling/events.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define DRAIN_PATIENCE (50 * MILLISECOND)
#define PAUSE_PATIENCE (500 * MILLISECOND)
#define STUCK_AFTER (60 * SECOND)
#define FIRST_RETRY SECOND
#define LAST_RETRY (600 * SECOND)

enum phase { PHASE_NONE, PHASE_STARTING, PHASE_RUNNING, PHASE_STOPPING, PHASE_STOPPED };

struct session {
    struct agent *agent;
    void (*hear)(void *data, const struct update *update);
    void *data;
    struct watch channel;
    struct timer stuck; /* set while the profiler owes an answer */
    int next_channel;   /* to a profiler that waits for its turn, or -1 */
    enum phase phase;
    GBytes *signature; /* of the latest profiler's plan; NULL if it must be replaced */
    bool draining;
    bool wants_records;
    char *failure; /* until a profiler has started again */
    uint64_t failed_at, retry_delay;

    struct gaps gaps;
    uint64_t told_until; /* all samples before this have been heard; 0 while none are wanted */
    bool in_gap;         /* since then, however soon a profiler starts */
};

static const struct sampling_plan *plan_of(const struct session *session)
{
    return &counters_plan(session->agent->counters)->sampling;
}

static bool is_paused(const struct session *session)
{
    return session->agent->pauses && plan_of(session)->uses_hardware;
}

static bool takes_orders(const struct session *session)
{
    return session->phase == PHASE_STARTING || session->phase == PHASE_RUNNING;
}

static void expect_answer(struct session *session, bool expected)
{
    loop_set_timer(session->agent->loop, &session->stuck,
                   expected ? clock_now() + STUCK_AFTER : NEVER);
}

static void give_order(const struct session *session, enum order order)
{
    send(session->channel.fd, &(char){ (char)order }, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void count_missed(struct session *session, uint64_t now)
{
    gaps_add(&session->gaps, session->told_until ? now - MIN(now, session->told_until) : 0, now);
}

static void end_gap(struct session *session, uint64_t now)
{
    count_missed(session, now);
    session->hear(session->data, &(struct update){ .kind = UPDATE_GAP });
}

static void take_up_counting(struct session *session, uint64_t began)
{
    if (session->in_gap ||
        (session->told_until && began > session->told_until + LONGEST_CHANGEOVER))
        end_gap(session, began);
    session->in_gap = false;
    session->told_until = began;
}

/* Only a new plan brings a new profiler. */
static void note_failure(struct session *session, const char *cause)
{
    const uint64_t now = clock_now();

    if (g_strcmp0(session->failure, cause) != 0)
        log_line(LOG_ERR, "sampling: %s", cause);
    g_free(session->failure);
    session->failure = g_strdup(cause);
    session->in_gap = true;
    session->retry_delay = now - session->failed_at > session->retry_delay + STUCK_AFTER
                               ? FIRST_RETRY
                               : CLAMP(2 * session->retry_delay, FIRST_RETRY, LAST_RETRY);
    session->failed_at = now;
    reconciler_want_plan(session->agent->reconciler, PLAN_ALWAYS, session->retry_delay);
}

static void drop_next(struct session *session)
{
    if (session->next_channel >= 0)
        close(session->next_channel);
    session->next_channel = -1;
}

static void start_next(struct session *session)
{
    if (session->phase != PHASE_NONE || session->next_channel < 0)
        return;
    session->channel.fd = session->next_channel;
    session->next_channel = -1;
    session->phase = PHASE_STARTING;
    loop_watch(session->agent->loop, &session->channel);
    give_order(session, ORDER_START);
    if (session->wants_records)
        give_order(session, ORDER_RECORDS_ON);
    expect_answer(session, true);
}

static void hang_up(struct session *session, const char *cause)
{
    if (session->phase == PHASE_NONE)
        return;
    if (cause && session->phase < PHASE_STOPPING)
        note_failure(session, cause);
    loop_unwatch(session->agent->loop, &session->channel);
    close(session->channel.fd);
    expect_answer(session, false);
    session->phase = PHASE_NONE;
    session->draining = false;
    start_next(session);
}

static void act_on(struct session *session, const struct update *update)
{
    if (update->kind == UPDATE_STOPPED && session->phase == PHASE_STOPPING) {
        session->phase = PHASE_STOPPED;
    } else if (update->kind == UPDATE_STARTED && session->phase == PHASE_STARTING) {
        session->phase = PHASE_RUNNING;
        g_clear_pointer(&session->failure, g_free);
        expect_answer(session, false);
        take_up_counting(session, update->time);
    } else if (update->kind == UPDATE_TOLD) {
        session->told_until = session->told_until ? update->time : 0;
    } else if (update->kind == UPDATE_GAP) {
        session->told_until = MIN(session->told_until, update->time);
        end_gap(session, clock_now());
    } else if (update->kind == UPDATE_DRAINED && session->phase == PHASE_RUNNING) {
        session->draining = false;
        expect_answer(session, false);
    } else if (update->kind == UPDATE_IMPAIRED) {
        g_clear_pointer(&session->signature, g_bytes_unref);
        reconciler_want_plan(session->agent->reconciler, PLAN_ALWAYS, 0);
    } else {
        session->hear(session->data, update);
    }
}

static void on_update(void *data)
{
    struct session *session = data;
    g_autofree char *message = g_malloc(UPDATE_LIMIT);
    const ssize_t length = recv(session->channel.fd, message, UPDATE_LIMIT, MSG_DONTWAIT);
    struct update update;

    /* A profiler that left an order unread causes one ECONNRESET, ahead of its last words. */
    if (length < 0 && (errno == EAGAIN || errno == ECONNRESET))
        return;
    if (length <= 0)
        hang_up(session, "the profiler ended unexpectedly, and will be started again");
    for (const char *at = message; length > 0 && update_take(&at, message + length, &update);) {
        if (update.kind == UPDATE_FAILED) {
            hang_up(session, update.texts[TEXT_CAUSE]);
            return;
        }
        act_on(session, &update);
    }
}

static void on_stuck(void *data)
{
    hang_up(data, "the profiler does not answer, and will be started again");
}

/* False once the deadline has passed. */
static bool hear_before(struct session *session, uint64_t deadline)
{
    struct pollfd channel = { .fd = session->channel.fd, .events = POLLIN };
    const uint64_t now = clock_now();

    if (now >= deadline || poll(&channel, 1, (int)((deadline - now) / MILLISECOND)) != 1)
        return false;
    on_update(session);
    return true;
}

static void stop(struct session *session)
{
    if (!takes_orders(session))
        return;
    shutdown(session->channel.fd, SHUT_WR);
    session->phase = PHASE_STOPPING;
    expect_answer(session, true);
}

struct session *session_new(struct agent *agent,
                            void (*hear)(void *data, const struct update *update), void *data)
{
    struct session *session = g_new(struct session, 1);

    *session = (struct session){
        .agent = agent,
        .hear = hear,
        .data = data,
        .channel = { -1, on_update, session },
        .stuck = { on_stuck, session, NEVER },
        .next_channel = -1,
    };
    return session;
}

void session_free(struct session *session)
{
    drop_next(session);
    hang_up(session, NULL);
    g_bytes_unref(session->signature);
    g_free(session->failure);
    g_free(session);
}

void session_replan(struct session *session)
{
    g_autoptr(GBytes) before = session->signature;

    session->signature = sampling_signature(counters_plan(session->agent->counters));
    drop_next(session);
    session->next_channel = opener_take_sampler(session->agent->opener);
    if (takes_orders(session) && before && g_bytes_equal(before, session->signature)) {
        drop_next(session);
        give_order(session, ORDER_REVIEW);
        return;
    }
    stop(session);
    if (plan_of(session)->state != SOURCE_WORKING) {
        g_clear_pointer(&session->failure, g_free);
        session->in_gap |= session->told_until != 0;
        session->told_until = 0;
    } else if (session->next_channel < 0) {
        note_failure(session, "cannot start " SAMPLER_PROGRAM "; the agent's log says why");
    }
    if (is_paused(session))
        drop_next(session);
    start_next(session);
}

void session_pause(struct session *session)
{
    const uint64_t deadline = clock_now() + PAUSE_PATIENCE;

    if (!is_paused(session))
        return;
    session->in_gap = true;
    drop_next(session);
    stop(session);
    while (session->phase == PHASE_STOPPING && hear_before(session, deadline))
        continue;
}

void session_drain(struct session *session)
{
    const uint64_t deadline = clock_now() + DRAIN_PATIENCE;

    /* One that is still busy with the last order would only make this fetch wait too. */
    if (session->phase != PHASE_RUNNING || session->draining)
        return;
    session->draining = true;
    give_order(session, ORDER_DRAIN);
    expect_answer(session, true);
    while (session->draining && hear_before(session, deadline))
        continue;
}

void session_want_records(struct session *session, bool wanted)
{
    if (wanted != session->wants_records && takes_orders(session))
        give_order(session, wanted ? ORDER_RECORDS_ON : ORDER_RECORDS_OFF);
    session->wants_records = wanted;
}

uint64_t session_age(const struct session *session)
{
    const uint64_t now = clock_now();

    return session->draining ? now - MIN(now, session->told_until) : 0;
}

bool session_is_running(const struct session *session)
{
    return plan_of(session)->state == SOURCE_WORKING && session->phase == PHASE_RUNNING;
}

static bool is_silent(const struct session *session)
{
    return session->told_until && clock_now() > session->told_until + LONGEST_CHANGEOVER;
}

const struct gaps *session_gaps(struct session *session)
{
    if (session->told_until && (session->in_gap || is_silent(session)))
        count_missed(session, clock_now());
    return &session->gaps;
}

static enum source_state say(enum source_state state, const char *text, GString *reason)
{
    if (reason)
        g_string_append(reason, text ?: "");
    return state;
}

enum source_state session_state(const struct session *session, GString *reason)
{
    const struct sampling_plan *plan = plan_of(session);

    if (session_is_running(session) && is_silent(session))
        return say(SOURCE_FAILING, "the profiler is stopped, or too busy to tell of its samples",
                   reason);
    if (plan->state != SOURCE_WORKING || session->phase == PHASE_RUNNING)
        return say(plan->state, plan->reason, reason);
    if (is_paused(session))
        return say(SOURCE_OFF, "paused: 'hwperf pause' has the hardware counters", reason);
    if (session->failure)
        return say(SOURCE_FAILING, session->failure, reason);
    return say(SOURCE_OFF, "starting", reason);
}
