#include "agent/changes.h"

#include "pmda/log.h"
#include "util/descriptors.h"

#include <errno.h>
#include <linux/netlink.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

/* An editor's save, or a driver's boxes, arrive as a burst that deserves one plan. */
#define FILE_DELAY (150 * MILLISECOND)
#define MACHINE_DELAY (50 * MILLISECOND)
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
    char events[4096];

    if (read(changes->files.fd, events, sizeof(events)) > 0)
        reconciler_want_plan(changes->reconciler, PLAN_READ_FILE, FILE_DELAY);
}

static bool concerns_counters(const char *message, size_t length)
{
    static const char *const subsystems[] = { "SUBSYSTEM=cpu", "SUBSYSTEM=event_source",
                                              "SUBSYSTEM=node", NULL };

    for (const char *field = message; field < message + length; field += strlen(field) + 1)
        if (g_strv_contains(subsystems, field))
            return true;
    return false;
}

static void on_device(void *data)
{
    const struct changes *changes = data;
    char message[4096] = "";
    const ssize_t length = recv(changes->devices.fd, message, sizeof(message) - 1, 0);

    /* After an overrun, nobody knows what was missed. */
    if (length < 0 ? errno == ENOBUFS : concerns_counters(message, (size_t)length))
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

static int open_uevents(void)
{
    const struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };
    const int fd =
        socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);

    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) != 0)
        log_line(LOG_WARNING, "cannot hear of CPUs and drivers that arrive (%s); send SIGHUP then",
                 g_strerror(errno));
    return fd;
}

struct changes *changes_new(struct loop *loop, int inotify, struct reconciler *reconciler,
                            bool *is_ending)
{
    struct changes *changes = g_new(struct changes, 1);

    *changes = (struct changes){
        .loop = loop,
        .reconciler = reconciler,
        .is_ending = is_ending,
        .signals = { open_signals(), on_signal, changes },
        .files = { inotify, on_file, changes },
        .devices = { open_uevents(), on_device, changes },
    };
    loop_watch(loop, &changes->signals);
    loop_watch(loop, &changes->devices);
    if (!loop_watch(loop, &changes->files))
        log_line(LOG_WARNING, "cannot watch the configuration, for lack of inotify instances; "
                              "send SIGHUP after editing it");
    return changes;
}

void changes_free(struct changes *changes)
{
    loop_unwatch(changes->loop, &changes->files);
    close(changes->signals.fd);
    close_any(changes->devices.fd);
    g_free(changes);
}
