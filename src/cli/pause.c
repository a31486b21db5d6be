/*
 * hwperf pause: becomes CMD, so that signals, the terminal and the exit status are CMD's own. A
 * detached process holds the agent's connection until CMD ends, and renews it if the agent
 * restarts.
 */
#include "cli/commands.h"

#include "formats/control.h"
#include "util/deadline.h"
#include "util/message.h"

#include <errno.h>
#include <pcp/pmapi.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* As env(1) has them. */
#define EXIT_NOT_RUN 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

#define PATIENCE (10 * SECOND)
#define RENEW_MS 200

/* Returns the connection, or -1. With no agent there, the error is ERROR_UNSUPPORTED. */
static int ask(const struct sockaddr_un *address, GError **error)
{
    const int agent = control_connect(address);
    struct verdict verdict = { "" };

    if (agent < 0)
        return fail_with(-1, error,
                         agent == -ENOENT || agent == -ECONNREFUSED ? ERROR_UNSUPPORTED
                                                                    : ERROR_FAILED,
                         "no agent on %s (%s)", address->sun_path, g_strerror(-agent));

    message_send(agent, &(struct greeting){ GREETING_PAUSE }, sizeof(struct greeting), NULL, 0);

    const bool answered =
        readable_by(agent, clock_now() + PATIENCE) && control_take_verdict(agent, &verdict);
    if (answered && !*verdict.refusal)
        return agent;
    error_set(error, ERROR_FAILED, "%s", answered ? verdict.refusal : "the agent does not answer");
    close(agent);
    return -1;
}

static G_NORETURN void hold(const struct sockaddr_un *address, int command, int agent)
{
    struct pollfd watched[] = { { command, POLLIN, 0 }, { agent, POLLIN, 0 } };

    setsid();
    prctl(PR_SET_NAME, "hwperf-pause");
    while (poll(watched, 2, watched[1].fd < 0 ? RENEW_MS : -1) < 0 || !watched[0].revents) {
        if (watched[1].revents)
            close(watched[1].fd);
        if (watched[1].revents || watched[1].fd < 0)
            watched[1].fd = ask(address, NULL);
    }
    _exit(EXIT_SUCCESS);
}

/* Forking twice keeps the holder from being a child that CMD might wait for. */
static bool start_holder(const struct sockaddr_un *address, int agent)
{
    const int command = (int)syscall(SYS_pidfd_open, getpid(), 0);
    const pid_t child = command < 0 ? -1 : fork();
    int status = 0;

    if (child == 0) {
        const pid_t holder = fork();

        if (holder == 0)
            hold(address, command, agent);
        _exit(holder < 0);
    }
    /* If our caller ignores SIGCHLD, there is no status to be had. */
    return child > 0 && (waitpid(child, &status, 0) < 0 || status == 0);
}

int command_pause(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct sockaddr_un address;

    if (!command_parse(&argc, &argv, NULL, INT_MAX))
        return EXIT_NOT_RUN;
    if (argc < 2) {
        command_fail("pause needs a command: hwperf pause -- CMD [ARG...]");
        return EXIT_NOT_RUN;
    }

    const int agent =
        control_address(pmGetConfig("PCP_RUN_DIR"), &address, &error) ? ask(&address, &error) : -1;
    if (error && error->code != ERROR_UNSUPPORTED) {
        command_fail("cannot pause: %s", error->message);
        return EXIT_NOT_RUN;
    }
    if (error)
        command_fail("%s, so nothing to pause yet", error->message);
    if (!start_holder(&address, agent)) {
        command_fail("cannot watch for the command's end: %s", g_strerror(errno));
        return EXIT_NOT_RUN;
    }
    execvp(argv[1], argv + 1);

    const int cause = errno;
    command_fail("%s: %s", argv[1], g_strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
