#include "util/child.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHILD_SOCKET (STDERR_FILENO + 1)

static bool keep_only(int socket)
{
    if (dup2(socket, CHILD_SOCKET) < 0)
        return false;
    /* First, because the parent may have used up its descriptors. */
    closefrom(CHILD_SOCKET + 1);

    const int nothing = open("/dev/null", O_RDWR);
    if (nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 || dup2(nothing, STDOUT_FILENO) < 0)
        return false;
    return nothing < CHILD_SOCKET || close(nothing) == 0;
}

static bool drop_privileges(void)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

    if (geteuid() == 0 && (setgroups(0, NULL) != 0 || setresgid(NOBODY, NOBODY, NOBODY) != 0 ||
                           setresuid(NOBODY, NOBODY, NOBODY) != 0))
        return false;
    return syscall(SYS_capset, &header, none) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

/* The limit alone does not stop a core_pattern that is a pipe. */
static bool forbid_core_files(void)
{
    return setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0;
}

static void reset_signals(void)
{
    sigset_t none;

    /* `pkill -HUP -f pmdahwperf` reaches children too. */
    (void)signal(SIGHUP, SIG_IGN);
    (void)signal(SIGPIPE, SIG_IGN);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void confine(const char *name, int socket, pid_t parent)
{
    prctl(PR_SET_NAME, name);
    reset_signals();
    /* In this order: a change of user resets both the dumpable flag and the death signal. */
    if (!keep_only(socket) || !drop_privileges() || !forbid_core_files() ||
        prctl(PR_SET_PDEATHSIG, SIGKILL) != 0) {
        g_printerr("%s: cannot give up privileges: %s\n", name, g_strerror(errno));
        _exit(EXIT_FAILURE);
    }
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
}

bool child_start(struct child *child, const char *name, child_main *run, void *data, GError **error)
{
    const pid_t parent = getpid();
    int ends[2];

    *child = (struct child){ .socket = -1 };
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(error, ERROR_FAILED, "cannot start %s: %s", name, g_strerror(errno));
    /* Were it inherited as ignored, the child's number could be reused before we kill it. */
    (void)signal(SIGCHLD, SIG_DFL);

    const pid_t pid = fork();
    const int cause = errno;
    if (pid == 0) {
        confine(name, ends[1], parent);
        run(CHILD_SOCKET, data);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return fail(error, ERROR_FAILED, "cannot start %s: %s", name, g_strerror(cause));
    }
    *child = (struct child){ .pid = pid, .socket = ends[0] };
    return true;
}

void child_kill(const struct child *child)
{
    if (child->pid)
        kill(child->pid, SIGKILL);
}

int child_stop(struct child *child)
{
    int status = 0;

    if (!child->pid)
        return 0;
    child_kill(child);
    TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
    close(child->socket);
    *child = (struct child){ .socket = -1 };
    return status;
}
