#include "lib/host.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int saved_errno;
static int saved_cancel_state;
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

int descriptor_keep(int fd)
{
    struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

    /* A host that has closed its standard output may still write to it. */
    if (fd >= 0 && fd <= STDERR_FILENO) {
        const int low = fd;

        fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(low);
    }
    if (fd < 0)
        return -1;
    getrlimit(RLIMIT_NOFILE, &limit);
    if ((rlim_t)fd >= limit.rlim_cur / 4 * 3) {
        close(fd);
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
