#include "lib/host.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * A daemon closes every descriptor, and its next files take the lowest numbers. Reading one of
 * those for a counter would take the host's data, or block.
 */
#define OUT_OF_THE_WAY 512

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static THREAD_LOCAL int saved_errno;
static THREAD_LOCAL int saved_cancel_state;
static GArray *kept; /* a bool for each descriptor number */

THREAD_LOCAL unsigned host_lock_depth;
static THREAD_LOCAL const char *last_error;

void host_lock(void)
{
    if (host_lock_depth++)
        return;
    pthread_mutex_lock(&mutex);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved_cancel_state);
    saved_errno = errno;
}

void host_unlock(void)
{
    if (host_lock_depth == 1) {
        errno = saved_errno;
        pthread_setcancelstate(saved_cancel_state, NULL);
        pthread_mutex_unlock(&mutex);
    }
    host_lock_depth--;
}

void host_lend_lock(void)
{
    pthread_mutex_unlock(&mutex);
}

void host_reclaim_lock(void)
{
    pthread_mutex_lock(&mutex);
}

PUBLIC const char *hwperf_error(void)
{
    return last_error ?: "no call has failed";
}

int complain(enum hwperf_status status, const char *message)
{
    last_error = message;
    return status;
}

int complain_of(GError *error)
{
    host_lock();
    const int status = complain(error->code == ERROR_INVALID ? HWPERF_INVALID : HWPERF_UNAVAILABLE,
                                g_intern_string(error->message));
    g_error_free(error);
    host_unlock();
    return status;
}

int complain_of_reentry(void)
{
    return complain(HWPERF_BUSY, "called from a signal handler or allocator inside libhwperf");
}

/* A copy numbered from `lowest` and below `end`, or -1. */
static int copy_between(int fd, rlim_t lowest, rlim_t end)
{
    const int copy = fcntl(fd, F_DUPFD_CLOEXEC, (int)lowest);

    if (copy < 0 || (rlim_t)copy < end)
        return copy;
    close(copy);
    return -1;
}

int descriptor_keep(int given)
{
    struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

    if (given < 0)
        return -1;
    getrlimit(RLIMIT_NOFILE, &limit);

    const rlim_t end = limit.rlim_cur / 4 * 3;
    int fd = copy_between(given, MIN(limit.rlim_cur / 2, OUT_OF_THE_WAY), end);
    /* A host that has closed its standard output may still write to it. */
    if (fd < 0)
        fd = copy_between(given, STDERR_FILENO + 1, end);
    close(given);
    if (fd < 0) {
        errno = EMFILE;
        return -1;
    }
    /* Without O_ASYNC this does nothing, so it can mark any kind of file as ours. */
    fcntl(fd, F_SETSIG, OVERFLOW_SIGNAL);
    kept = kept ?: g_array_new(FALSE, TRUE, sizeof(bool));
    g_array_set_size(kept, MAX(kept->len, (unsigned)fd + 1));
    g_array_index(kept, bool, fd) = true;
    return fd;
}

bool descriptor_is_ours(int fd)
{
    return fd >= 0 && fcntl(fd, F_GETSIG) == OVERFLOW_SIGNAL;
}

void descriptor_close(int fd)
{
    if (fd < 0)
        return;
    if (descriptor_is_ours(fd))
        close(fd);
    g_array_index(kept, bool, fd) = false;
}

void descriptors_close_all(void)
{
    for (int fd = 0; kept && fd < (int)kept->len; fd++)
        if (g_array_index(kept, bool, fd))
            descriptor_close(fd);
}

static struct stat first_stderr;

void host_note_stderr(void)
{
    fstat(STDERR_FILENO, &first_stderr);
}

void host_warn(const char *message)
{
    struct stat info;
    struct hush hush;

    if (fstat(STDERR_FILENO, &info) != 0 || info.st_dev != first_stderr.st_dev ||
        info.st_ino != first_stderr.st_ino)
        return;
    hush_begin(&hush);
    dprintf(STDERR_FILENO, "libhwperf: %s\n", message);
    hush_end(&hush);
}

static const int hushed[] = { SIGPIPE, SIGXFSZ };

void hush_begin(struct hush *hush)
{
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(hushed); i++)
        sigaddset(&set, hushed[i]);
    pthread_sigmask(SIG_BLOCK, &set, &hush->mask);
    sigpending(&hush->pending);
}

void hush_end(const struct hush *hush)
{
    sigset_t ours;

    sigemptyset(&ours);
    for (size_t i = 0; i < G_N_ELEMENTS(hushed); i++)
        if (!sigismember(&hush->pending, hushed[i]))
            sigaddset(&ours, hushed[i]);
    while (sigtimedwait(&ours, NULL, &(struct timespec){ 0 }) > 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &hush->mask, NULL);
}
