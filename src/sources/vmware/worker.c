#include "sources/vmware/worker.h"

#include "util/backoff.h"
#include "util/deadline.h"
#include "util/message.h"

#include <string.h>
#include <sys/wait.h>

#define SHORTEST_WAIT (20 * MILLISECOND)
#define HUNG_AFTER (10 * SECOND)

enum phase {
    PHASE_IDLE,  /* there is no child, or it awaits a question */
    PHASE_ASKED, /* it owes an answer */
    PHASE_DYING, /* it has been killed, but has not hung up yet */
};

struct worker {
    const struct job *job;
    struct loop *loop;
    struct child child;
    struct watch watch;
    struct timer timer; /* a trial's start, or when an answer is overdue */
    enum phase phase;
    struct backoff backoff;
    uint64_t retry_at;
    struct outcome *answer;
};

void outcome_set(struct outcome *outcome, enum source_state state, const char *format, ...)
{
    va_list arguments;

    outcome->state = state;
    va_start(arguments, format);
    g_vsnprintf(outcome->reason, sizeof(outcome->reason), format, arguments);
    va_end(arguments);
}

static void serve(int socket, void *data)
{
    const struct worker *worker = data;
    const size_t size = worker->job->answer_size;
    char question;

    while (message_receive(socket, &question, sizeof(question), NULL, NULL)) {
        worker->job->answer(memset(worker->answer, 0, size));
        message_send(socket, worker->answer, size, NULL, 0);
    }
}

/* Returns the wait status. */
static int reap(struct worker *worker)
{
    if (worker->child.pid)
        loop_unwatch(worker->loop, &worker->watch);
    worker->phase = PHASE_IDLE;
    return child_stop(&worker->child);
}

static void dismiss(struct worker *worker)
{
    child_kill(&worker->child);
    worker->phase = worker->child.pid ? PHASE_DYING : PHASE_IDLE;
    loop_set_timer(worker->loop, &worker->timer, NEVER);
}

static void back_off(struct worker *worker)
{
    dismiss(worker);
    worker->retry_at =
        worker->answer->state == SOURCE_ABSENT ? NEVER : backoff_next(&worker->backoff);
}

static void give_up(struct worker *worker, const char *event, const char *detail)
{
    memset(worker->answer, 0, worker->job->answer_size);
    outcome_set(worker->answer, SOURCE_FAILING, "%s %s (%s); it will be tried again",
                worker->job->subject, event, detail);
    back_off(worker);
}

static bool start(struct worker *worker)
{
    g_autoptr(GError) error = NULL;

    if (!child_start(&worker->child, worker->job->process, serve, worker, &error)) {
        give_up(worker, "was not called", error->message);
        return false;
    }
    worker->watch.fd = worker->child.socket;
    loop_watch(worker->loop, &worker->watch);
    return true;
}

static void send_question(struct worker *worker)
{

    if (worker->phase == PHASE_DYING) {
        give_up(worker, "hung", "its process has yet to end");
    } else if (worker->child.pid || start(worker)) {
        /* If the child has gone, the wait for its answer finds that out. */
        message_send(worker->child.socket, "?", 1, NULL, 0);
        worker->phase = PHASE_ASKED;
        loop_set_timer(worker->loop, &worker->timer, clock_now() + HUNG_AFTER);
    }
}

static bool receive(const struct worker *worker, void *answer)
{
    return message_receive(worker->child.socket, answer, worker->job->answer_size, NULL, NULL);
}

static void take_answer(struct worker *worker)
{
    struct outcome *answer = worker->answer;

    loop_set_timer(worker->loop, &worker->timer, NEVER);
    if (!receive(worker, answer)) {
        const int status = reap(worker);

        give_up(worker, "crashed", WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : "exited");
    } else if (answer->state > SOURCE_FAILING) {
        give_up(worker, "crashed", "its answer makes no sense");
    } else {
        answer->reason[sizeof(answer->reason) - 1] = '\0';
        worker->phase = PHASE_IDLE;
        if (answer->state != SOURCE_WORKING)
            back_off(worker);
    }
}

static void on_readable(void *data)
{
    struct worker *worker = data;

    if (worker->phase == PHASE_ASKED) {
        take_answer(worker);
        return;
    }

    g_autofree void *late_answer = g_malloc(worker->job->answer_size);
    if (!receive(worker, late_answer))
        reap(worker);
}

static void on_timer(void *data)
{
    struct worker *worker = data;

    if (worker->phase == PHASE_ASKED)
        give_up(worker, "hung", "no answer in 10 s");
    else
        send_question(worker);
}

static void await_answer(struct worker *worker, uint64_t deadline)
{
    if (readable_by(worker->child.socket, MAX(deadline, clock_now() + SHORTEST_WAIT)))
        take_answer(worker);
    else
        outcome_set(worker->answer, SOURCE_FAILING,
                    "%s is late with its answer; the host may be short of CPU time",
                    worker->job->subject);
}

const void *worker_ask(struct worker *worker, uint64_t deadline)
{
    if (worker->answer->state == SOURCE_WORKING) {
        send_question(worker);
        if (worker->phase == PHASE_ASKED)
            await_answer(worker, deadline);
    }
    /* A trial's success does not reset the delay, or a fitful fault would hold up many fetches. */
    if (worker->answer->state == SOURCE_WORKING)
        worker->backoff.delay = 0;
    else if (worker->phase != PHASE_ASKED)
        loop_set_timer(worker->loop, &worker->timer, worker->retry_at);
    return worker->answer;
}

void worker_rest(struct worker *worker)
{
    dismiss(worker);
    worker->answer->state = SOURCE_WORKING;
    worker->backoff.delay = 0;
}

struct worker *worker_new(const struct job *job, struct loop *loop)
{
    struct worker *worker = g_new(struct worker, 1);

    *worker = (struct worker){
        .job = job,
        .loop = loop,
        .watch = { .ready = on_readable, .data = worker },
        .timer = { .due = on_timer, .data = worker },
        .backoff = { SECOND, 60 * SECOND },
        .answer = g_malloc0(job->answer_size),
    };
    worker_rest(worker);
    return worker;
}

void worker_free(struct worker *worker)
{
    dismiss(worker);
    reap(worker);
    g_free(worker->answer);
    g_free(worker);
}
