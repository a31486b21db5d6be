#include "sources/regions/users.h"

#include "sources/regions/allowance.h"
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

struct users {
    struct tasks *tasks;
    struct allowance waiting;
    GHashTable *answers; /* uid to its name, until that is taken */
    GString *name;       /* these three are the task's; NULL while there is none */
    uid_t user;
    uint64_t started_at;
};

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

static void ask_getent(void *data)
{
    const struct users *users = data;
    GString *name = users->name;
    g_autofree char *number = g_strdup_printf("%u", users->user);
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

static char *name_or_number(GString *name, uid_t user)
{
    if (!name->len)
        g_string_printf(name, "%u", user);
    return g_string_free(name, FALSE);
}

static void on_answer(void *data)
{
    struct users *users = data;

    users->waiting.spent -= PATIENCE - MIN(clock_now() - users->started_at, PATIENCE);
    g_hash_table_insert(users->answers, GUINT_TO_POINTER(users->user),
                        name_or_number(g_steal_pointer(&users->name), users->user));
}

char *users_name(struct users *users, uid_t user)
{
    void *answer = NULL;

    if (g_hash_table_steal_extended(users->answers, GUINT_TO_POINTER(user), NULL, &answer))
        return answer;

    if (users->name)
        return NULL;

    GString *name = g_string_new(NULL);
    find_in_file(user, name);
    if (name->len ||
        !allowance_spend(&users->waiting, PATIENCE, WAITING_LIMIT, WAITING_WINDOW, clock_now()))
        return name_or_number(name, user);
    users->name = name;
    users->user = user;
    users->started_at = clock_now();
    task_start(users->tasks, ask_getent, on_answer, users);
    return NULL;
}

struct users *users_new(struct tasks *tasks)
{
    struct users *users = g_new(struct users, 1);

    *users = (struct users){ tasks, .answers = g_hash_table_new_full(NULL, NULL, NULL, g_free) };
    return users;
}

void users_free(struct users *users)
{
    g_hash_table_unref(users->answers);
    g_free(users);
}
