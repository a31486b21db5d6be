#include "agent/opener.h"

#include "plan/transfer.h"
#include "util/deadline.h"
#include "util/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define STOP_PATIENCE SECOND
#define CLOSING_DELAY (20 * MILLISECOND)

static G_NORETURN void become_opener(int socket, const struct part_type *const *types,
                                     const struct opener_files *files, int inotify)
{
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

    /* pmcd sees the agent die only when every copy of its pipes is closed. */
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    close(nothing);
    prctl(PR_SET_NAME, "hwperf-opener");
    /* `pkill -HUP -f pmdahwperf` reaches both processes. */
    (void)signal(SIGHUP, SIG_IGN);
    (void)signal(SIGCHLD, SIG_DFL);
    opener_serve(socket, types, files, inotify);
    exit(EXIT_SUCCESS);
}

bool opener_start(struct opener *opener, const struct part_type *const *types,
                  const struct opener_files *files, GError **error)
{
    int ends[2];

    /* Where inotify instances have run out, SIGHUP still reloads. */
    const int inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    *opener = (struct opener){ .inotify = inotify < 0 ? -errno : inotify };
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 ||
        (opener->pid = fork()) < 0)
        return fail(error, ERROR_FAILED, "cannot start the opener: %s", g_strerror(errno));
    if (opener->pid == 0) {
        close(ends[0]);
        become_opener(ends[1], types, files, opener->inotify);
    }
    close(ends[1]);
    opener->socket = ends[0];
    return true;
}

void opener_stop(struct opener *opener)
{
    const uint64_t deadline = clock_now() + STOP_PATIENCE;

    shutdown(opener->socket, SHUT_WR);
    while (readable_by(opener->socket, deadline)) {
        if (recv(opener->socket, &(char){ 0 }, 1, 0) <= 0) {
            waitpid(opener->pid, NULL, 0);
            break;
        }
    }
    close(opener->socket);
    close_any(opener->inotify);
    g_free(opener->watch_problem);
}

void opener_ask(struct opener *opener, enum request_kind kind, uint32_t argument)
{
    const struct opener_request request = { kind, argument, opener->plan, opener->request,
                                            opener->borrowed };

    opener->asked = kind;
    opener->argument = argument;
    opener->asked_at = clock_now();
    opener->lost |= !message_send(opener->socket, &request, sizeof(request), NULL, 0);
}

/* Returns the descriptor, or -1. */
static int receive(struct opener *opener, struct opener_reply *reply, GError **error)
{
    int fds[MESSAGE_FD_LIMIT];
    unsigned count = 0;

    opener->asked = REQUEST_NONE;
    opener->lost |= !message_receive(opener->socket, reply, sizeof(*reply), fds, &count);
    if (count)
        return fds[0];
    if (!opener->lost && !reply->plan && !*reply->error)
        return -1;
    return fail_with(-1, error, ERROR_FAILED, "%s",
                     opener->lost  ? "the opener process has gone"
                     : reply->plan ? "out of file descriptors; raise pmcd's LimitNOFILE"
                                   : reply->error);
}

struct plan *opener_receive_plan(struct opener *opener, GError **error)
{
    struct opener_reply reply = { 0 };
    autoclose const int file = receive(opener, &reply, error);
    struct plan *plan = file < 0 ? NULL : plan_read(file);

    if (opener->argument & PLAN_READ_FILE) {
        g_free(opener->watch_problem);
        opener->watch_problem =
            *reply.watch_problem ? g_utf8_make_valid(reply.watch_problem, -1) : NULL;
    }
    if (plan)
        opener->plan = reply.plan;
    else if (file >= 0)
        error_set(error, ERROR_FAILED, "the plan cannot be read");
    return plan;
}

int opener_receive_helper(struct opener *opener, GError **error)
{
    return receive(opener, &(struct opener_reply){ 0 }, error);
}

static void fail_all(const struct open_request *request, struct open_result *result, int error)
{
    for (result->count = 0; result->count < request->count; result->count++)
        result->fds[result->count] = -error;
}

void opener_receive_group(struct opener *opener)
{
    struct open_result *result = &opener->result;
    int fds[MESSAGE_FD_LIMIT];
    unsigned received = 0;
    unsigned used = 0;

    opener->asked = REQUEST_NONE;
    opener->lost |= !message_receive(opener->socket, result, sizeof(*result), fds, &received);
    if (opener->lost) {
        fail_all(&opener->request, result, EPIPE);
        return;
    }
    for (unsigned i = 0; i < result->count; i++)
        if (result->fds[i] >= 0)
            result->fds[i] = used++ < received ? fds[used - 1] : -EMFILE;
    if (used <= received)
        return;
    fail_all(&opener->request, result, EMFILE);
    /* There may be room once those have gone that are being closed. */
    if (closer_backlog(opener->closer)) {
        result->count = 0;
        opener->quiet_until = MAX(opener->quiet_until, clock_now() + CLOSING_DELAY);
    }
}

void opener_drop_group(struct opener *opener)
{
    const struct group_opener groups = opener_for_groups(opener);

    open_result_close(&opener->result, &groups);
    opener->result.count = 0;
}

static bool open_remotely(void *data, const struct open_request *request,
                          struct open_result *result)
{
    struct opener *opener = data;

    if (opener->result.count && memcmp(request, &opener->request, sizeof(*request)) == 0) {
        *result = opener->result;
        opener->result.count = 0;
        return true;
    }
    if (opener_is_free(opener)) {
        opener->request = *request;
        opener_drop_group(opener);
        opener_ask(opener, REQUEST_OPEN, 0);
    }
    return false;
}

static void close_later(void *data, int fd)
{
    const struct opener *opener = data;

    if (opener->closer)
        closer_add(opener->closer, fd);
    else
        close(fd);
}

struct group_opener opener_for_groups(struct opener *opener)
{
    return (struct group_opener){ open_remotely, close_later, opener };
}
