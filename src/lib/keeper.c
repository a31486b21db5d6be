#include "lib/keeper.h"

#include "lib/host.h"

#include <fcntl.h>
#include <paths.h>
#include <sched.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MEMORY_FD 3
#define SCRIPT "read -r _ || exec cat <&" G_STRINGIFY(MEMORY_FD)
#define STACK_SIZE ((size_t)64 << 10)

/* In a session of its own, so that a kill of the host's process group misses it. */
static int spawn_shell(void *actions)
{
    char *const arguments[] = { (char *)"sh", (char *)"-c", (char *)SCRIPT, (char *)"libhwperf",
                                NULL };
    char *const environment[] = { (char *)"PATH=" _PATH_DEFPATH, NULL };

    setsid();
    return posix_spawn(NULL, _PATH_BSHELL, actions, NULL, arguments, environment);
}

/*
 * Through a go-between that ends with no signal, so that the host gets no SIGCHLD and its wait()
 * finds no stranger. The shell keeps the mask, and so outlasts a SIGTERM to the whole job.
 */
static void spawn_orphan(posix_spawn_file_actions_t *actions)
{
    g_autofree char *stack = g_malloc(STACK_SIZE);
    sigset_t all;
    sigset_t mask;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);

    const pid_t between = clone(spawn_shell, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK, actions);
    if (between > 0)
        waitpid(between, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static bool adopts_orphans(void)
{
    int is_subreaper = 0;

    return getpid() == 1 || (prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper) == 0 && is_subreaper);
}

int keeper_start(int memory, int file)
{
    posix_spawn_file_actions_t actions;
    int ends[2];

    if (getauxval(AT_SECURE) || adopts_orphans() ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;

    const int lifeline = descriptor_keep(ends[0]);
    posix_spawn_file_actions_init(&actions);
    if (lifeline >= 0 && !posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO) &&
        !posix_spawn_file_actions_adddup2(&actions, file, STDOUT_FILENO) &&
        !posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, _PATH_DEVNULL, O_WRONLY, 0) &&
        !posix_spawn_file_actions_adddup2(&actions, memory, MEMORY_FD) &&
        !posix_spawn_file_actions_addclosefrom_np(&actions, MEMORY_FD + 1) &&
        !posix_spawn_file_actions_addchdir_np(&actions, "/"))
        spawn_orphan(&actions);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    return lifeline;
}

void keeper_dismiss(int lifeline)
{
    if (descriptor_is_ours(lifeline))
        send(lifeline, "\n", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    descriptor_close(lifeline);
}
