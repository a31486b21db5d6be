#include "pmda/listener.h"

#include "pmda/log.h"
#include "util/backoff.h"
#include "util/descriptors.h"
#include "util/each.h"
#include "util/files.h"
#include "util/path_watch.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/socket.h>

#define BACKLOG_LIMIT 64 /* of the closer; beyond it, connections wait in the kernel */
#define BACKLOG_DELAY (2 * MILLISECOND)
#define DESCRIPTOR_DELAY SECOND
#define UNWATCHED_PERIOD (10 * SECOND)

struct listener {
    struct loop *loop;
    struct closer *closer;
    struct sockaddr_un address;
    struct listener_calls calls;
    bool has_looked_for_predecessor;
    struct watch socket; /* -1 while there is a problem */
    struct stat file;    /* that we have made */
    struct path_watch path;
    struct watch path_changes;
    struct timer retry;
    struct backoff backoff;
    char problem[256];
};

static void rest(struct listener *listener, uint64_t delay)
{
    loop_unwatch(listener->loop, &listener->socket);
    loop_set_timer(listener->loop, &listener->retry, clock_now() + delay);
}

static void on_connection(void *data)
{
    struct listener *listener = data;

    if (closer_backlog(listener->closer) >= BACKLOG_LIMIT) {
        rest(listener, BACKLOG_DELAY);
        return;
    }

    const int fd = accept4(listener->socket.fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd >= 0)
        listener->calls.accept(listener->calls.data, fd);
    else if (errno == EMFILE || errno == ENFILE) /* it stays waiting, so the loop would spin */
        rest(listener, DESCRIPTOR_DELAY);
}

static GBytes *command_of(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    char *text = NULL;
    size_t length = 0;

    g_file_get_contents(path, &text, &length, NULL);
    return g_bytes_new_take(text, length);
}

/* pmcd starts the same command again only once it has given up on the last. */
static bool is_predecessor(pid_t pid)
{
    g_autofree char *status = file_text("/proc/%d/status", pid);
    g_auto(GStrv) parent = status_words(status ?: "", "PPid");
    uint64_t number = 0;

    if (!*parent || !number_parse(*parent, &number) || number != (uint64_t)getppid() ||
        pid == getpid())
        return false;

    g_autoptr(GBytes) theirs = command_of(pid);
    g_autoptr(GBytes) ours = command_of(getpid());
    return g_bytes_equal(theirs, ours);
}

/*
 * A stalled agent would also keep its counters, and those who are connected to it. The socket
 * cannot tell which process it is once its queue is full.
 */
static bool end_predecessor(void)
{
    g_autoptr(GPtrArray) names = directory_names("/proc");
    uint64_t pid = 0;

    for_each_pointer(const char, name, names) {
        if (number_parse(name, &pid) && is_predecessor((pid_t)pid) &&
            kill((pid_t)pid, SIGKILL) == 0) {
            log_line(LOG_WARNING, "ended process %s, the agent that pmcd has replaced", name);
            return true;
        }
    }
    return false;
}

static bool vacate(struct listener *listener, GError **error)
{
    const struct sockaddr_un *address = &listener->address;
    const bool is_first_try = !listener->has_looked_for_predecessor;
    autoclose const int other = control_connect(address);
    struct stat info;

    listener->has_looked_for_predecessor = true;
    if ((other >= 0 || other == -EAGAIN) && !(is_first_try && end_predecessor()))
        return fail(error, ERROR_FAILED, "another agent listens on %s", address->sun_path);
    if (lstat(address->sun_path, &info) == 0 && S_ISSOCK(info.st_mode))
        unlink(address->sun_path);
    return true;
}

static bool start(struct listener *listener, GError **error)
{
    const struct sockaddr_un *address = &listener->address;

    if (!vacate(listener, error))
        return false;

    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const mode_t mask = umask(S_IXUSR | S_IXGRP | S_IXOTH);
    const bool bound = fd >= 0 && bind(fd, (const struct sockaddr *)address, sizeof(*address)) == 0;
    umask(mask);
    if (!bound || lstat(address->sun_path, &listener->file) != 0 || listen(fd, SOMAXCONN) != 0) {
        error_set(error, ERROR_FAILED, "cannot listen on %s: %s", address->sun_path,
                  g_strerror(errno));
        close_any(fd);
        return false;
    }
    listener->socket.fd = fd;
    listener->calls.listening(listener->calls.data);
    return true;
}

static bool has_path(const struct listener *listener)
{
    struct stat now;

    return listener->socket.fd >= 0 && lstat(listener->address.sun_path, &now) == 0 &&
           now.st_dev == listener->file.st_dev && now.st_ino == listener->file.st_ino;
}

static void stop(struct listener *listener)
{
    loop_unwatch(listener->loop, &listener->socket);
    closer_add(listener->closer, listener->socket.fd);
    listener->socket.fd = -1;
}

static void review(void *data)
{
    struct listener *listener = data;
    g_autoptr(GError) error = NULL;

    path_watch_clear(&listener->path);
    if (!has_path(listener)) {
        stop(listener);
        start(listener, &error);
    }
    if (error && !g_str_equal(error->message, listener->problem))
        log_line(LOG_WARNING, "%s", error->message);
    g_strlcpy(listener->problem, error ? error->message : "", sizeof(listener->problem));
    loop_set_timer(listener->loop, &listener->retry,
                   error ? backoff_next(&listener->backoff) : NEVER);
    if (error)
        return;
    listener->backoff.delay = 0;
    if (!path_watch_add(&listener->path, listener->address.sun_path, NULL))
        loop_set_timer(listener->loop, &listener->retry, clock_now() + UNWATCHED_PERIOD);
    loop_watch(listener->loop, &listener->socket);
}

static void on_path_change(void *data)
{
    struct listener *listener = data;

    if (path_watch_has_heard(listener->path.inotify))
        review(listener);
}

struct listener *listener_new(struct loop *loop, struct closer *closer,
                              const struct sockaddr_un *address, struct listener_calls calls)
{
    struct listener *listener = g_new(struct listener, 1);
    const int inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);

    *listener = (struct listener){
        .loop = loop,
        .closer = closer,
        .address = *address,
        .calls = calls,
        .socket = { -1, on_connection, listener },
        .path = { inotify },
        .path_changes = { inotify, on_path_change, listener },
        .retry = { review, listener, NEVER },
        .backoff = { 100 * MILLISECOND, 2 * SECOND },
    };
    loop_watch(loop, &listener->path_changes);
    review(listener);
    return listener;
}

void listener_free(struct listener *listener)
{
    if (has_path(listener))
        unlink(listener->address.sun_path);
    stop(listener);
    loop_set_timer(listener->loop, &listener->retry, NEVER);
    path_watch_clear(&listener->path);
    close_any(listener->path.inotify);
    g_free(listener);
}

const char *listener_problem(const struct listener *listener)
{
    return listener->problem;
}
