#include "agent/helpers.h"

#include "plan/transfer.h"
#include "sources/sampling/protocol.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void die_with_parent(void *data)
{
    (void)data;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void end_one(struct samplers *samplers, unsigned index)
{
    kill(samplers->started[index].pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(samplers->started[index].pid, NULL, 0));
    close(samplers->started[index].handle);
    samplers->started[index] = samplers->started[--samplers->count];
}

/* It is a program of its own so that an agent that does not sample never loads elfutils. */
static bool spawn(struct samplers *samplers, int channel, int plan_file, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    GPid pid = 0;

    if (!self)
        return false;

    g_autofree char *directory = g_path_get_dirname(self);
    g_autofree char *program = g_build_filename(directory, SAMPLER_PROGRAM, NULL);
    if (!g_spawn_async_with_pipes_and_fds(NULL, (const char *[]){ program, HWPERF_VERSION, NULL },
                                          NULL, G_SPAWN_DO_NOT_REAP_CHILD, die_with_parent, NULL,
                                          -1, -1, -1, (int[]){ channel, plan_file },
                                          (int[]){ SAMPLER_CHANNEL, SAMPLER_PLAN }, 2, &pid, NULL,
                                          NULL, NULL, error))
        return false;

    const int handle = (int)syscall(SYS_pidfd_open, pid, 0);
    const int cause = errno;
    samplers->started[samplers->count].pid = pid;
    samplers->started[samplers->count++].handle = handle;
    if (handle >= 0)
        return true;
    end_one(samplers, samplers->count - 1);
    return fail(error, ERROR_FAILED, "pidfd_open: %s", g_strerror(cause));
}

int samplers_start(struct samplers *samplers, const struct plan *plan, GError **error)
{
    /* Not the file that the serving process gets, and could write to. */
    const int file = memfd_create("hwperf-plan", MFD_CLOEXEC);
    int ends[2] = { -1, -1 };

    if (samplers->count == SAMPLER_LIMIT) {
        (void)fail(error, ERROR_FAILED, "%d earlier ones have not ended", SAMPLER_LIMIT);
    } else if (file < 0 || !plan_write(plan, file) ||
               socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        (void)fail(error, ERROR_FAILED, "%s", g_strerror(errno));
    } else {
        if (!spawn(samplers, ends[1], file, error)) {
            close(ends[0]);
            ends[0] = -1;
        }
        close(ends[1]);
    }
    if (file >= 0)
        close(file);
    return ends[0];
}

void samplers_tend(struct samplers *samplers, int socket)
{
    struct pollfd waits[SAMPLER_LIMIT + 1] = { { socket, POLLIN, 0 } };

    while (samplers->count && !waits[0].revents) {
        for (unsigned i = 0; i < samplers->count; i++)
            waits[i + 1] = (struct pollfd){ samplers->started[i].handle, POLLIN, 0 };
        poll(waits, samplers->count + 1, -1);
        for (unsigned i = samplers->count; i--;)
            if (waits[i + 1].revents)
                end_one(samplers, i);
    }
}

void samplers_kill(struct samplers *samplers)
{
    while (samplers->count)
        end_one(samplers, 0);
}
