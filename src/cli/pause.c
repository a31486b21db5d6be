/*
 * hwperf pause: becomes CMD, so that signals, the terminal and the exit status are CMD's own. A
 * detached process holds the agent's connection until CMD ends, and renews it if the agent
 * restarts. With --hold, and in hwperf resume, the agent keeps the pause itself.
 */
#include "cli/commands.h"

#include "cli/request.h"
#include "formats/holds.h"
#include "util/descriptors.h"

#include <errno.h>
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

#define RENEW_MS 200

static G_NORETURN void keep_paused(const struct request *request, int command, int agent)
{
    struct pollfd watched[] = { { command, POLLIN, 0 }, { agent, POLLIN, 0 } };

    setsid();
    prctl(PR_SET_NAME, "hwperf-pause");
    while (poll(watched, 2, watched[1].fd < 0 ? RENEW_MS : -1) < 0 || !watched[0].revents) {
        if (watched[1].revents)
            close(watched[1].fd);
        if (watched[1].revents || watched[1].fd < 0)
            watched[1].fd = request_send(request, NULL);
    }
    _exit(EXIT_SUCCESS);
}

/* Forking twice keeps the holder from being a child that CMD might wait for. */
static bool start_holder(const struct request *request, int agent)
{
    const int command = (int)syscall(SYS_pidfd_open, getpid(), 0);
    const pid_t child = command < 0 ? -1 : fork();
    int status = 0;

    if (child == 0) {
        const pid_t holder = fork();

        if (holder == 0)
            keep_paused(request, command, agent);
        _exit(holder < 0);
    }
    /* If our caller ignores SIGCHLD, there is no status to be had. */
    return child > 0 && (waitpid(child, &status, 0) < 0 || status == 0);
}

/* With no agent, the next one finds the file. One that starts meanwhile gets the second try. */
static bool change_hold(struct request *request, const char *name, enum pause_scope scope,
                        GError **error)
{
    g_autoptr(GError) problem = NULL;

    g_strlcpy(request->greeting.name, name, sizeof(request->greeting.name));
    close_any(request_send(request, &problem));
    /* An epilog runs only once, so a stalled agent's successor must not find the hold. */
    if (problem && problem->code == ERROR_FAILED && !scope)
        hold_store(&request->address, name, scope, NULL);
    if (problem && problem->code == ERROR_UNSUPPORTED) {
        if (!hold_store(&request->address, name, scope, error))
            return false;
        g_clear_error(&problem);
        close_any(request_send(request, &problem));
    }
    return !problem || problem->code == ERROR_UNSUPPORTED || fail_from(error, &problem);
}

static int begin_hold(const char *name, bool only_core)
{
    struct request request = { .greeting = { GREETING_HOLD, only_core } };
    g_autoptr(GError) error = NULL;

    if (hold_check_name(name, &error) && request_find_agent(&request, &error) &&
        change_hold(&request, name, only_core ? PAUSE_CORE : PAUSE_ALL, &error))
        return EXIT_SUCCESS;
    command_fail("cannot pause: %s", error->message);
    return EXIT_NOT_RUN;
}

int command_resume(int argc, char **argv)
{
    struct request request = { .greeting = { GREETING_RESUME } };
    g_autoptr(GError) error = NULL;

    if (!command_parse(&argc, &argv, NULL, 1))
        return EXIT_USAGE;
    if (argc < 2) {
        command_fail(
            "resume needs the NAME of a hold; 'pminfo -f hwperf.source.reason' shows them");
        return EXIT_USAGE;
    }
    if (!hold_check_name(argv[1], &error) || !request_find_agent(&request, &error))
        return command_fail("cannot resume: %s", error->message);

    g_autoptr(GTree) holds = holds_load(&request.address);
    if (!change_hold(&request, argv[1], PAUSE_NONE, &error))
        return command_fail("cannot resume: %s", error->message);
    /* No failure: an epilog runs whether or not its prolog did, and failing would drain the node.
     */
    if (!g_tree_lookup(holds, argv[1]))
        command_fail("there was no hold named %s", argv[1]);
    return EXIT_SUCCESS;
}

int command_pause(int argc, char **argv)
{
    g_autofree char *hold = NULL;
    gboolean only_core = false;
    const GOptionEntry options[] = {
        { "core", 0, 0, G_OPTION_ARG_NONE, &only_core,
          "Lend only the core counters; DRAM traffic counts on" },
        { "hold", 0, 0, G_OPTION_ARG_FILENAME, &hold,
          "Run no command, and stay paused until 'hwperf resume NAME'", "NAME" },
        { 0 },
    };
    g_autoptr(GError) error = NULL;

    if (!command_parse(&argc, &argv, options, INT_MAX))
        return EXIT_NOT_RUN;
    if ((argc < 2) == !hold) {
        command_fail("pause needs a command or a hold%s: hwperf pause -- CMD [ARG...], or hwperf "
                     "pause --hold NAME",
                     hold ? ", not both" : "");
        return EXIT_NOT_RUN;
    }
    if (hold)
        return begin_hold(hold, only_core);

    struct request request = { .greeting = { GREETING_PAUSE, only_core != false } };
    const int agent = request_find_agent(&request, &error) ? request_send(&request, &error) : -1;
    if (error && error->code != ERROR_UNSUPPORTED) {
        command_fail("cannot pause: %s", error->message);
        return EXIT_NOT_RUN;
    }
    if (error)
        command_fail("%s, so nothing to pause yet", error->message);
    if (!start_holder(&request, agent)) {
        command_fail("cannot watch for the command's end: %s", g_strerror(errno));
        return EXIT_NOT_RUN;
    }
    execvp(argv[1], argv + 1);

    const int cause = errno;
    command_fail("%s: %s", argv[1], g_strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
