#include "lib/loader.h"

#include "lib/host.h"

#include <link.h>
#include <pthread.h>
#include <time.h>

/* A host that forks in a callback of dl_iterate_phdr would otherwise wait for good. */
#define FORK_PATIENCE_SECONDS 1

struct job {
    void (*work)(void *data);
    void *data;
};

/* Read by those who hold the linker's lock or wait for it, and written by one who forks. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
static THREAD_LOCAL bool has_shut_gate;

static int run(struct dl_phdr_info *info, size_t size, void *data)
{
    const struct job *job = data;

    (void)info;
    (void)size;
    host_reclaim_lock();
    job->work(job->data);
    return true;
}

void loader_hold(void (*work)(void *data), void *data)
{
    host_lend_lock();
    pthread_rwlock_rdlock(&gate);
    dl_iterate_phdr(run, &(struct job){ work, data });
    pthread_rwlock_unlock(&gate);
}

void loader_before_fork(void)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += FORK_PATIENCE_SECONDS;
    /* The library's own children only exec. */
    has_shut_gate = !host_is_locked_here() && pthread_rwlock_timedwrlock(&gate, &deadline) == 0;
}

void loader_in_parent(void)
{
    if (has_shut_gate)
        pthread_rwlock_unlock(&gate);
}

void loader_in_child(void)
{
    pthread_rwlock_init(&gate, NULL);
}
