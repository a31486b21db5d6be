#include "lib/helper.h"

#include "lib/report.h"
#include "util/deadline.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#define READY_LIMIT 64

static unsigned holds;

static void watch(const struct process *process, int fd)
{
    epoll_ctl(process->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN | EPOLLET, { 0 } });
}

static void tend_connection(struct process *process)
{
    if (connection_tend(&process->connection))
        watch(process, process->connection.socket);
}

/* The time of a region that a kill leaves open is known up to the last of these. */
static uint64_t next_sign_of_life(const struct process *process)
{
    const uint64_t now = clock_now();
    const uint64_t age = now - process->journal.header->start;

    return process->report.fd < 0 ? NEVER : now + CLAMP(age / 20, 20 * MILLISECOND, SECOND);
}

static void *help(void *data)
{
    struct process *process = data;
    struct epoll_event ready[READY_LIMIT];

    pthread_setname_np(pthread_self(), "hwperf");
    host_lock();
    while (holds && descriptor_is_ours(process->epoll)) {
        tend_connection(process);
        process_drain(process);
        process->journal.header->alive_at = clock_now();
        if (process->setup->sampled_count || process->refused_calls ||
            *process->connection.verdict.refusal)
            report_refresh(process);
        report_save(process);

        const uint64_t sign_due = next_sign_of_life(process);
        const uint64_t due = MIN(connection_due(&process->connection), sign_due);
        host_unlock();
        epoll_wait(process->epoll, ready, READY_LIMIT, milliseconds_until(due));
        host_lock();
    }
    process->helped = false;
    host_unlock();
    return NULL;
}

void helper_start(struct process *process)
{
    sigset_t all;
    sigset_t mask;
    pthread_t thread;

    if (process->helped || (process->connection.memory < 0 && !process->setup->sampled_count &&
                            !process->journal.copy))
        return;
    if (process->epoll < 0) {
        process->epoll = descriptor_keep(epoll_create1(EPOLL_CLOEXEC));
        process->wake = descriptor_keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
        watch(process, process->wake);
    }
    /* At once, so that the agent hears even of a program that is about to crash. */
    tend_connection(process);
    if (!descriptor_is_ours(process->epoll) || !descriptor_is_ours(process->wake))
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    process->helped = pthread_create(&thread, NULL, help, process) == 0;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (process->helped)
        pthread_detach(thread);
}

void helper_hold(void)
{
    holds++;
}

void helper_release(const struct process *process)
{
    if (--holds == 0 && process && descriptor_is_ours(process->wake))
        eventfd_write(process->wake, 1);
}

void helper_forget_holds(void)
{
    holds = 0;
}
