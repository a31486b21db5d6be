#include "perf/perf_process.h"

#include "util/child.h"
#include "util/deadline.h"
#include "util/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define LOW_HALF (G_BYTE_ORDER == G_BIG_ENDIAN ? sizeof(uint32_t) : 0)
#define OUTPUT_LIMIT (256U << 20)

enum ending { ENDING_DONE, ENDING_REFUSED, ENDING_CRASHED, ENDING_NOT_RUN = 126 };

/* Unlike fork, it runs no handlers. Until an exec, the child may only make system calls. */
static pid_t fork_bare(void)
{
    /* With no signal for its end, the caller's own waiting does not see it. */
    return (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
}

/* These calls return 0, so each event's descriptor is standard input, which reads as zeros. */
static bool make_events_imaginary(void)
{
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_perf_event_open, 5, 0),
        /* It would otherwise visit every CPU, isolated ones too. */
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_sched_setaffinity, 4, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_ioctl, 0, 2),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + LOW_HALF),
        BPF_JUMP(BPF_JMP | BPF_JEQ, STDIN_FILENO, 1, 0),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO),
    };

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){ G_N_ELEMENTS(program), program }) == 0;
}

/* Not through libc, which would ask the caller's other threads to follow. */
static bool give_up_root(void)
{
    if (geteuid() != 0)
        return true;
    /* An ordinary user's own namespace has no `nobody`, and its root has nothing to give up. */
    if (syscall(SYS_setresgid, NOBODY, NOBODY, NOBODY) != 0)
        return errno == EINVAL;
    return syscall(SYS_setgroups, 0, NULL) == 0 &&
           syscall(SYS_setresuid, NOBODY, NOBODY, NOBODY) == 0;
}

static bool keep_only(int output)
{
    if (dup2(output, STDOUT_FILENO) < 0 || fcntl(STDOUT_FILENO, F_SETFD, 0) < 0)
        return false;
    closefrom(STDERR_FILENO);
    close(STDIN_FILENO);
    return open("/dev/zero", O_RDWR) == STDIN_FILENO && dup(STDIN_FILENO) == STDERR_FILENO;
}

/* An exec would bring back the signal for its end, so this process stays between us and perf. */
static G_NORETURN void supervise(const char *const *argv, char **environment, int output)
{
    sigset_t none;
    int status = 0;

    if (setpgid(0, 0) != 0 || !keep_only(output) || !give_up_root() ||
        setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }) != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0)
        _exit(ENDING_NOT_RUN);
    (void)signal(SIGCHLD, SIG_DFL);

    const pid_t perf = fork_bare();
    if (perf == 0) {
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && make_events_imaginary())
            execve(*argv, (char **)argv, environment);
        _exit(ENDING_NOT_RUN);
    }
    if (perf < 0 || waitpid(perf, &status, __WALL) < 0)
        _exit(ENDING_NOT_RUN);
    if (WIFSIGNALED(status))
        _exit(ENDING_CRASHED);
    _exit(WEXITSTATUS(status) == ENDING_NOT_RUN ? ENDING_NOT_RUN
          : status                              ? ENDING_REFUSED
                                                : ENDING_DONE);
}

GStrv perf_process_environment(void)
{
    static const char *const passed[] = { "PERF_CPUID", "SYSFS_PATH" };
    GStrv environment = g_strsplit("PATH=/usr/bin:/bin LC_ALL=C PERF_CONFIG=/dev/null", " ", -1);

    for (size_t i = 0; i < G_N_ELEMENTS(passed); i++)
        if (secure_getenv(passed[i]))
            environment = g_environ_setenv(environment, passed[i], secure_getenv(passed[i]), TRUE);
    return environment;
}

/* Returns whether it has come to an end in time. */
static bool read_until(int fd, uint64_t deadline, GByteArray *bytes)
{
    uint8_t block[16384];

    while (bytes->len < OUTPUT_LIMIT && clock_now() < deadline && readable_by(fd, deadline)) {
        const ssize_t length = TEMP_FAILURE_RETRY(read(fd, block, sizeof(block)));

        if (length <= 0)
            return true;
        g_byte_array_append(bytes, block, (unsigned)length);
    }
    return false;
}

static pid_t start(const char *const *argv, const char *cpuid, int output)
{
    g_auto(GStrv) environment = perf_process_environment();
    sigset_t all, before;

    if (cpuid)
        environment = g_environ_setenv(environment, "PERF_CPUID", cpuid, TRUE);
    /* The caller's handlers must not run in the child. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    const pid_t child = fork_bare();
    if (child == 0)
        supervise(argv, environment, output);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return child;
}

GByteArray *perf_process_run(const char *const *argv, const char *cpuid, uint64_t deadline,
                             GError **error)
{
    g_autoptr(GByteArray) output = g_byte_array_new();
    int ends[2];
    int status = 0;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_with(NULL, error, ERROR_FAILED, "cannot run %s: %s", *argv, g_strerror(errno));

    autoclose const int reader = ends[0];
    const pid_t child = start(argv, cpuid, ends[1]);
    const int cause = errno;
    close(ends[1]);
    if (child < 0)
        return fail_with(NULL, error, ERROR_FAILED, "cannot run %s: %s", *argv, g_strerror(cause));

    /* The supervisor holds the pipe too, so the output ends only when that does. */
    const bool has_ended = read_until(reader, deadline, output);
    if (!has_ended && kill(-child, SIGKILL) != 0)
        kill(child, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL));
    if (!has_ended)
        return fail_with(NULL, error, ERROR_FAILED, "%s did not finish in time", *argv);
    if (status == 0)
        return g_steal_pointer(&output);
    if (WIFEXITED(status) && WEXITSTATUS(status) == ENDING_REFUSED)
        return fail_with(NULL, error, ERROR_INVALID, "%s ended with an error", *argv);
    return fail_with(NULL, error, ERROR_FAILED, "%s %s", *argv,
                     WIFEXITED(status) && WEXITSTATUS(status) == ENDING_NOT_RUN
                         ? "cannot be run without privileges"
                         : "crashed");
}
