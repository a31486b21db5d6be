#include "sources/sampling/session.h"

#include "pmda/setback.h"
#include "sources/sampling/events.h"
#include "util/deadline.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define DRAIN_PATIENCE (50 * MILLISECOND)

enum session_phase { PHASE_NONE, PHASE_STARTING, PHASE_RUNNING, PHASE_STOPPING, PHASE_STOPPED };

struct session {
    struct source_context *context;
    void (*hear)(void *data, const struct update *update);
    void *data;
    struct watch channel;
    struct timer stuck;  /* set while the profiler owes an answer */
    bool needs_profiler; /* once the last one has ended */
    enum session_phase phase;
    GBytes *signature; /* of the latest profiler's plan; NULL if it must be replaced */
    bool draining;
    bool wants_records;
    struct setback setback;

    uint64_t told_until; /* all samples before this have been heard; 0 while none are wanted */
    bool in_gap;         /* since then, however soon a profiler starts */
};

static const struct plan_part *part_of(const struct session *session)
{
    return &session->context->plan->parts[SOURCE_SAMPLING];
}

static bool is_paused(const struct session *session)
{
    return session->context->pause && sampling_of(session->context->plan)->uses_hardware;
}

static bool takes_orders(const struct session *session)
{
    return session->phase == PHASE_STARTING || session->phase == PHASE_RUNNING;
}

static void expect_answer(struct session *session, bool expected)
{
    loop_set_timer(session->context->loop, &session->stuck,
                   expected ? clock_now() + HELPER_STUCK_AFTER : NEVER);
}

static void give_order(const struct session *session, enum order order)
{
    send(session->channel.fd, &(char){ (char)order }, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void count_missed(struct session *session, uint64_t now)
{
    gaps_add(&session->context->gaps[SOURCE_SAMPLING],
             session->told_until ? now - MIN(now, session->told_until) : 0, now);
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

static void note_failure(struct session *session, const char *cause)
{
    setback_note(&session->setback, cause);
    session->in_gap = true;
}

static void need_profiler(struct session *session, bool needed)
{
    session->needs_profiler = needed;
    session->context->wants_helper[SOURCE_SAMPLING] = needed && session->phase == PHASE_NONE;
}

void session_take_profiler(struct session *session, int socket, const GError *error)
{
    const bool needed = session->needs_profiler;

    need_profiler(session, false);
    if (error) {
        g_autofree char *cause =
            g_strconcat("cannot start " SAMPLER_PROGRAM ": ", error->message, NULL);

        note_failure(session, cause);
    } else if (!needed) {
        /* A pause began while it was being started. */
        close(socket);
    } else {
        session->channel.fd = socket;
        session->phase = PHASE_STARTING;
        loop_watch(session->context->loop, &session->channel);
        give_order(session, ORDER_START);
        if (session->wants_records)
            give_order(session, ORDER_RECORDS_ON);
        expect_answer(session, true);
    }
}

static void hang_up(struct session *session, const char *cause)
{
    if (session->phase == PHASE_NONE)
        return;
    if (cause && session->phase < PHASE_STOPPING)
        note_failure(session, cause);
    loop_unwatch(session->context->loop, &session->channel);
    close(session->channel.fd);
    expect_answer(session, false);
    session->phase = PHASE_NONE;
    session->draining = false;
    need_profiler(session, session->needs_profiler);
    session->hear(session->data, &(struct update){ .kind = UPDATE_ENDED });
}

static void act_on(struct session *session, const struct update *update)
{
    if (update->kind == UPDATE_STOPPED && session->phase == PHASE_STOPPING) {
        session->phase = PHASE_STOPPED;
    } else if (update->kind == UPDATE_STARTED && session->phase == PHASE_STARTING) {
        session->phase = PHASE_RUNNING;
        setback_forget(&session->setback);
        expect_answer(session, false);
        take_up_counting(session, update->time);
        session->hear(session->data, update);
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
        session->context->wants_plan = true;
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
    if (clock_now() >= deadline || !readable_by(session->channel.fd, deadline))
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

struct session *session_new(struct source_context *context,
                            void (*hear)(void *data, const struct update *update), void *data)
{
    struct session *session = g_new(struct session, 1);

    *session = (struct session){
        .context = context,
        .hear = hear,
        .data = data,
        .channel = { -1, on_update, session },
        .stuck = { on_stuck, session, NEVER },
        .setback = setback_for(context, "sampling"),
    };
    return session;
}

void session_free(struct session *session)
{
    hang_up(session, NULL);
    setback_cancel(&session->setback);
    g_bytes_unref(session->signature);
    setback_forget(&session->setback);
    g_free(session);
}

void session_replan(struct session *session)
{
    g_autoptr(GBytes) before = session->signature;

    session->signature = sampling_signature(session->context->plan);
    setback_cancel(&session->setback);
    if (takes_orders(session) && before && g_bytes_equal(before, session->signature)) {
        give_order(session, ORDER_REVIEW);
        return;
    }
    stop(session);
    if (part_of(session)->state != SOURCE_WORKING) {
        setback_forget(&session->setback);
        session->in_gap |= session->told_until != 0;
        session->told_until = 0;
    }
    need_profiler(session, part_of(session)->state == SOURCE_WORKING && !is_paused(session));
}

void session_pause(struct session *session)
{
    if (!is_paused(session))
        return;
    session->in_gap = true;
    need_profiler(session, false);
    stop(session);
}

bool session_is_pausing(const struct session *session)
{
    return is_paused(session) && session->phase == PHASE_STOPPING;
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

bool session_has_profiler(const struct session *session)
{
    return session->phase != PHASE_NONE;
}

bool session_is_running(const struct session *session)
{
    return part_of(session)->state == SOURCE_WORKING && session->phase == PHASE_RUNNING;
}

static bool is_silent(const struct session *session)
{
    return session->told_until && clock_now() > session->told_until + LONGEST_CHANGEOVER;
}

enum source_state session_state(struct session *session, GString *reason)
{
    const struct plan_part *plan = part_of(session);

    if (session->told_until && (session->in_gap || is_silent(session)))
        count_missed(session, clock_now());
    if (session_is_running(session) && is_silent(session))
        return because(SOURCE_FAILING, reason,
                       "the profiler is stopped, or too busy to tell of its samples");
    if (plan->state != SOURCE_WORKING || session->phase == PHASE_RUNNING)
        return because(plan->state, reason, "%s", plan->reason);
    if (is_paused(session))
        return because(SOURCE_OFF, reason, "paused: %s", session->context->why_paused);
    if (session->setback.cause)
        return because(SOURCE_FAILING, reason, "%s", session->setback.cause);
    return because(SOURCE_OFF, reason, "starting: %s", plan->reason);
}
