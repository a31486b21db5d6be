#include "agent/helpers.h"

#include "plan/transfer.h"
#include "util/deadline.h"
#include "util/descriptors.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* For a helper to end by itself. One that is stuck would keep its counters open for good. */
#define GRACE (2 * SECOND)

static void die_with_parent(void *data)
{
    (void)data;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void end_one(struct helpers *helpers, unsigned index)
{
    kill(helpers->started[index].pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(helpers->started[index].pid, NULL, 0));
    close_any(helpers->started[index].handle);
    close_any(helpers->started[index].hang_up);
    helpers->started[index] = helpers->started[--helpers->count];
}

static bool spawn(struct helpers *helpers, const char *name, const int fds[2], GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    g_autofree char *directory = g_path_get_dirname(self ?: "");
    g_autofree char *program = g_build_filename(directory, name, NULL);
    struct helper *helper = &helpers->started[helpers->count];

    if (!self ||
        !g_spawn_async_with_pipes_and_fds(NULL, (const char *[]){ program, HWPERF_VERSION, NULL },
                                          NULL, G_SPAWN_DO_NOT_REAP_CHILD, die_with_parent, NULL,
                                          -1, -1, -1, fds, (int[]){ HELPER_CHANNEL, HELPER_PLAN },
                                          2, &helper->pid, NULL, NULL, NULL, error))
        return false;
    helpers->count++;
    helper->kill_at = NEVER;
    helper->handle = (int)syscall(SYS_pidfd_open, helper->pid, 0);
    /* Unlike a copy of the helper's end, this does not hide the helper's death from its source. */
    helper->hang_up = epoll_create1(EPOLL_CLOEXEC);
    if (helper->handle >= 0 && helper->hang_up >= 0 &&
        epoll_ctl(helper->hang_up, EPOLL_CTL_ADD, fds[0], &(struct epoll_event){ EPOLLHUP }) == 0)
        return true;
    error_set(error, ERROR_FAILED, "cannot watch it: %s", g_strerror(errno));
    end_one(helpers, helpers->count - 1);
    return false;
}

int helpers_start(struct helpers *helpers, const char *program, const struct plan *plan,
                  GError **error)
{
    /* Not the file that the serving process gets, and could write to. */
    autoclose const int file = memfd_create("hwperf-plan", MFD_CLOEXEC);
    int ends[2];

    if (helpers->count == HELPER_LIMIT)
        return fail_with(-1, error, ERROR_FAILED, "%d earlier ones have not ended", HELPER_LIMIT);
    if (file < 0 || !plan_write(plan, file) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_with(-1, error, ERROR_FAILED, "%s", g_strerror(errno));

    autoclose const int channel = ends[1];
    if (spawn(helpers, program, (int[]){ channel, file }, error))
        return ends[0];
    close(ends[0]);
    return -1;
}

/* It is reaped only once it has ended, which one that sleeps in the kernel may not do soon. */
static void hasten(struct helper *helper, bool has_hung_up)
{
    if (has_hung_up) {
        close(helper->hang_up);
        helper->hang_up = -1;
        helper->kill_at = clock_now() + GRACE;
    } else if (clock_now() >= helper->kill_at) {
        kill(helper->pid, SIGKILL);
        helper->kill_at = NEVER;
    }
}

void helpers_tend(struct helpers *helpers, int socket)
{
    struct pollfd waits[2 * HELPER_LIMIT + 1] = { { socket, POLLIN, 0 } };

    while (helpers->count && !waits[0].revents) {
        struct pollfd *ends = waits + 1, *hang_ups = ends + helpers->count;
        uint64_t deadline = NEVER;

        for (unsigned i = 0; i < helpers->count; i++) {
            ends[i] = (struct pollfd){ helpers->started[i].handle, POLLIN, 0 };
            hang_ups[i] = (struct pollfd){ helpers->started[i].hang_up, POLLIN, 0 };
            deadline = MIN(deadline, helpers->started[i].kill_at);
        }
        poll(waits, 2 * helpers->count + 1, milliseconds_until(deadline));
        for (unsigned i = helpers->count; i--;)
            if (ends[i].revents)
                end_one(helpers, i);
            else
                hasten(&helpers->started[i], hang_ups[i].revents != 0);
    }
}

void helpers_kill(struct helpers *helpers)
{
    while (helpers->count)
        end_one(helpers, 0);
}
