#include "agent/changes.h"

#include "util/descriptors.h"
#include "util/path_watch.h"

#include <errno.h>
#include <linux/netlink.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

/* An editor's save, or a driver's boxes, arrive as a burst that deserves one plan. */
#define FILE_DELAY (150 * MILLISECOND)
#define MACHINE_DELAY (50 * MILLISECOND)
/* Linux 6.1 deadlocks if a software event is opened while a driver takes away its next PMU. */
#define UNLOAD_DELAY SECOND
#define KERNEL_UEVENTS 1 /* the multicast group */

struct changes {
    struct loop *loop;
    struct reconciler *reconciler;
    bool *is_ending;
    struct watch signals;
    struct watch files;
    struct watch devices;
};

static void on_signal(void *data)
{
    const struct changes *changes = data;
    struct signalfd_siginfo info;

    if (read(changes->signals.fd, &info, sizeof(info)) != sizeof(info))
        return;
    if (info.ssi_signo == SIGHUP)
        reconciler_want_plan(changes->reconciler, PLAN_READ_FILE | PLAN_ALWAYS, 0);
    else
        *changes->is_ending = true;
}

static void on_file(void *data)
{
    const struct changes *changes = data;

    if (path_watch_has_heard(changes->files.fd))
        reconciler_want_plan(changes->reconciler, PLAN_READ_FILE, FILE_DELAY);
}

static bool has_field(const char *message, ssize_t length, const char *const *wanted)
{
    for (const char *field = message; field < message + length; field += strlen(field) + 1)
        if (g_strv_contains(wanted, field))
            return true;
    return false;
}

#define has_any(...) has_field(message, length, (const char *const[]){ __VA_ARGS__, NULL })

static void on_device(void *data)
{
    const struct changes *changes = data;
    char message[4096] = "";
    const ssize_t length = recv(changes->devices.fd, message, sizeof(message) - 1, 0);

    /* After an overrun, nobody knows what was missed. */
    if (length < 0 ? errno == ENOBUFS
                   : has_any("SUBSYSTEM=event_source") && has_any("ACTION=remove"))
        reconciler_keep_quiet(changes->reconciler, UNLOAD_DELAY);
    else if (length > 0 && has_any("SUBSYSTEM=cpu", "SUBSYSTEM=event_source", "SUBSYSTEM=node",
                                   "DEVPATH=/module/kvm_intel", "DEVPATH=/module/kvm_amd"))
        reconciler_want_plan(changes->reconciler, PLAN_ALWAYS, MACHINE_DELAY);
}

static int open_signals(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGHUP);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static int open_uevents(char **problem)
{
    const struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };
    const int fd =
        socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);

    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) != 0)
        *problem =
            g_strdup_printf("cannot hear of CPUs and drivers that arrive (%s), so send SIGHUP then",
                            g_strerror(errno));
    return fd;
}

struct changes *changes_new(struct source_set *set, int inotify, struct reconciler *reconciler,
                            bool *is_ending)
{
    struct changes *changes = g_new(struct changes, 1);
    struct loop *loop = set->context.loop;

    *changes = (struct changes){
        .loop = loop,
        .reconciler = reconciler,
        .is_ending = is_ending,
        .signals = { open_signals(), on_signal, changes },
        .files = { inotify, on_file, changes },
        .devices = { open_uevents(&set->uevent_problem), on_device, changes },
    };
    loop_watch(loop, &changes->signals);
    loop_watch(loop, &changes->devices);
    loop_watch(loop, &changes->files);
    return changes;
}

void changes_free(struct changes *changes)
{
    loop_unwatch(changes->loop, &changes->files);
    close(changes->signals.fd);
    close_any(changes->devices.fd);
    g_free(changes);
}
