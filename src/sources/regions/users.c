#include "sources/regions/users.h"

#include "util/deadline.h"
#include "util/escape.h"

#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE (500 * MILLISECOND)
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
    int answer = -1;
    char line[256] = "";
    GPid child = 0;

    if (!g_spawn_async_with_pipes(NULL, command, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                                  &child, NULL, &answer, NULL, NULL))
        return;
    if (readable_by(answer, clock_now() + PATIENCE) && read(answer, line, sizeof(line) - 1) > 0)
        escape_append(name, line, strcspn(line, ":"));
    close(answer);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

char *user_name(uid_t user, struct allowance *waiting, uint64_t now)
{
    g_autofree char *number = g_strdup_printf("%u", user);
    GString *name = g_string_new(NULL);

    find_in_file(user, name);
    if (!name->len && allowance_spend(waiting, PATIENCE, WAITING_LIMIT, WAITING_WINDOW, now)) {
        const uint64_t start = clock_now();

        ask_getent(number, name);

        const uint64_t taken = clock_now() - start;
        waiting->spent -= PATIENCE - MIN(taken, PATIENCE);
    }
    if (!name->len)
        g_string_append(name, number);
    return g_string_free(name, FALSE);
}
