#include "sources/regions/users.h"

#include "util/clock.h"
#include "util/escape.h"

#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define ANSWER_MS 500
#define WAITING_LIMIT (2 * SECOND)
#define WAITING_WINDOW (60 * SECOND)

static void find_in_file(uid_t user, GString *name)
{
    FILE *file = fopen("/etc/passwd", "re");

    if (!file)
        return;
    for (const struct passwd *entry; !name->len && (entry = fgetpwent(file));)
        if (entry->pw_uid == user)
            escape_append(name, entry->pw_name, strlen(entry->pw_name));
    (void)fclose(file);
}

static void ask_getent(char *number, GString *name)
{
    char *command[] = { "/usr/bin/getent", "passwd", number, NULL };
    struct pollfd answer = { .events = POLLIN };
    char line[256] = "";
    GPid child = 0;

    if (!g_spawn_async_with_pipes(NULL, command, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                                  &child, NULL, &answer.fd, NULL, NULL))
        return;
    if (poll(&answer, 1, ANSWER_MS) == 1 && read(answer.fd, line, sizeof(line) - 1) > 0)
        escape_append(name, line, strcspn(line, ":"));
    close(answer.fd);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

char *user_name(uid_t user, struct allowance *waiting, uint64_t now)
{
    g_autofree char *number = g_strdup_printf("%u", user);
    GString *name = g_string_new(NULL);
    const uint64_t longest = ANSWER_MS * MILLISECOND;

    find_in_file(user, name);
    if (!name->len && allowance_spend(waiting, longest, WAITING_LIMIT, WAITING_WINDOW, now)) {
        const uint64_t start = clock_now();

        ask_getent(number, name);

        const uint64_t taken = clock_now() - start;
        waiting->spent -= longest - MIN(taken, longest);
    }
    if (!name->len)
        g_string_append(name, number);
    return g_string_free(name, FALSE);
}
