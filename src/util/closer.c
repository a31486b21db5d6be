#include "util/closer.h"

#include "util/each.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define LONGEST_LINGER MILLISECOND

struct closer {
    struct loop *loop;
    struct tasks *tasks;
    struct timer start;
    GArray *waiting;
    GArray *closing; /* the task's, while it is not empty */
};

static void close_each(const GArray *fds)
{
    for_each_item(const int, fd, fds)
        close(*fd);
}

static void ignore(int signal_number)
{
    (void)signal_number;
}

/* A TCP socket lingers for as long as its owner has chosen, unless a signal arrives. */
static void close_with_interruptions(void *data)
{
    const struct closer *closer = data;
    const struct timespec period = { 0, LONGEST_LINGER };
    struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG };
    sigset_t urgent;
    timer_t timer;

    event._sigev_un._tid = gettid();
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);

    const bool has_timer = timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
    if (has_timer)
        timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL);
    pthread_sigmask(SIG_UNBLOCK, &urgent, NULL);
    close_each(closer->closing);
    if (has_timer)
        timer_delete(timer);
}

static void on_closed(void *data)
{
    struct closer *closer = data;

    g_array_set_size(closer->closing, 0);
    loop_set_timer(closer->loop, &closer->start, closer->waiting->len ? 0 : NEVER);
}

static void on_start(void *data)
{
    struct closer *closer = data;
    GArray *empty = closer->closing;

    closer->closing = closer->waiting;
    closer->waiting = empty;
    task_start(closer->tasks, close_with_interruptions, on_closed, closer);
}

struct closer *closer_new(struct loop *loop, struct tasks *tasks)
{
    struct closer *closer = g_new(struct closer, 1);

    sigaction(SIGURG, &(struct sigaction){ .sa_handler = ignore, .sa_flags = SA_RESTART }, NULL);
    *closer = (struct closer){ loop,
                               tasks,
                               { on_start, closer, NEVER },
                               g_array_new(FALSE, FALSE, sizeof(int)),
                               g_array_new(FALSE, FALSE, sizeof(int)) };
    return closer;
}

void closer_free(struct closer *closer)
{
    loop_set_timer(closer->loop, &closer->start, NEVER);
    close_each(closer->waiting);
    g_array_unref(closer->waiting);
    g_array_unref(closer->closing);
    g_free(closer);
}

void closer_add(struct closer *closer, int fd)
{
    if (fd < 0)
        return;
    if (!closer_backlog(closer))
        loop_set_timer(closer->loop, &closer->start, 0);
    g_array_append_val(closer->waiting, fd);
}

unsigned closer_backlog(const struct closer *closer)
{
    return closer->waiting->len + closer->closing->len;
}
