#include "pmda/clients.h"

#include "plan/section.h"
#include "util/files.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#define UNTOLD UINT64_MAX
#define REMEMBERED_VALUES ((size_t)4 << 20)     /* for all clients together; 32 bytes each */
#define RESERVED_VALUES (REMEMBERED_VALUES / 4) /* for root and the system's pmlogger */

struct client {
    uint64_t uid, gid, pid;
    char *container;
    bool is_inherited;
    bool is_logger;
    struct history *history; /* NULL until it fetches */
};

struct clients {
    GHashTable *by_number;
    uid_t pcp_user;
    struct history_room room;
    bool is_serving;
    /* To the same user's next pmlogger, whose archive may continue the last one's. */
    struct history *bequeathed;
    uint64_t bequeathed_by;
};

static void client_free(void *data)
{
    struct client *client = data;

    history_free(client->history);
    g_free(client->container);
    g_free(client);
}

struct clients *clients_new(const struct domains *domains)
{
    struct clients *clients = g_new0(struct clients, 1);
    char *name = NULL;

    pmGetUsername(&name);

    const struct passwd *user = getpwnam(name);
    clients->by_number = g_hash_table_new_full(NULL, NULL, NULL, client_free);
    clients->room = (struct history_room){ domains, REMEMBERED_VALUES, RESERVED_VALUES };
    clients->pcp_user = user ? user->pw_uid : geteuid();
    return clients;
}

void clients_free(struct clients *clients)
{
    g_hash_table_unref(clients->by_number);
    history_free(clients->bequeathed);
    g_free(clients);
}

static struct client *client_for(struct clients *clients, int client)
{
    struct client *known = g_hash_table_lookup(clients->by_number, GINT_TO_POINTER(client));

    if (!known) {
        known = g_memdup2(
            &(struct client){ UNTOLD, UNTOLD, UNTOLD, .is_inherited = !clients->is_serving },
            sizeof(struct client));
        g_hash_table_insert(clients->by_number, GINT_TO_POINTER(client), known);
    }
    return known;
}

void clients_note(struct clients *clients, int client, int attribute, const char *value, int size)
{
    struct client *known = client_for(clients, client);
    g_autofree char *text = g_strndup(value, (size_t)MAX(size, 0));
    uint64_t number = 0;

    if (attribute == PMDA_ATTR_CONTAINER) {
        g_free(known->container);
        known->container = text && *text ? g_strdup(text) : NULL;
    }
    if (!text || !number_parse(text, &number))
        return;
    if (attribute == PMDA_ATTR_USERID)
        known->uid = number;
    else if (attribute == PMDA_ATTR_GROUPID)
        known->gid = number;
    else if (attribute == PMDA_ATTR_PROCESSID)
        known->pid = number;
}

static bool is_system_logger(const struct clients *clients, const struct client *known)
{
    return known->is_logger && (known->uid == 0 || known->uid == clients->pcp_user);
}

void clients_forget(struct clients *clients, int client)
{
    struct client *known = g_hash_table_lookup(clients->by_number, GINT_TO_POINTER(client));

    if (known && known->is_logger && history_has_offset(known->history) &&
        (!clients->bequeathed || known->uid == clients->bequeathed_by ||
         is_system_logger(clients, known))) {
        history_free(clients->bequeathed);
        clients->bequeathed = g_steal_pointer(&known->history);
        clients->bequeathed_by = known->uid;
    }
    g_hash_table_remove(clients->by_number, GINT_TO_POINTER(client));
}

void clients_begin_serving(struct clients *clients)
{
    clients->is_serving = true;
}

struct history *clients_history(struct clients *clients, int client)
{
    struct client *known = client_for(clients, client);

    if (known->history)
        return known->history;

    g_autofree char *name =
        known->pid == UNTOLD ? NULL : file_text("/proc/%u/comm", (unsigned)known->pid);
    known->is_logger = g_strcmp0(name, "pmlogger") == 0;
    known->history = known->is_logger && clients->bequeathed && known->uid == clients->bequeathed_by
                         ? g_steal_pointer(&clients->bequeathed)
                         : history_new(&clients->room, known->is_inherited);
    history_allow_reserve(known->history, is_system_logger(clients, known) ||
                                              clients_is_trusted(clients, client, NO_GROUP));
    return known->history;
}

const char *clients_container(const struct clients *clients, int client)
{
    const struct client *known = g_hash_table_lookup(clients->by_number, GINT_TO_POINTER(client));

    return known ? known->container : NULL;
}

static bool lists(const char *status, const char *field, uint64_t wanted)
{
    g_auto(GStrv) numbers = status_words(status, field);
    uint64_t number = 0;

    for (char **word = numbers; *word; word++)
        if (number_parse(*word, &number) && number == wanted)
            return true;
    return false;
}

bool clients_is_trusted(const struct clients *clients, int client, gid_t group)
{
    const struct client *known = g_hash_table_lookup(clients->by_number, GINT_TO_POINTER(client));

    /* A remote client that has logged in has a user, but no process. */
    if (!known || known->uid == UNTOLD || known->pid == UNTOLD || known->uid == clients->pcp_user)
        return false;

    /* The group database may be on the network, and a fetch cannot wait for that. */
    g_autofree char *status = file_text("/proc/%u/status", (unsigned)known->pid);
    if (status && g_str_has_prefix(status, "Name:\tpmproxy\n"))
        return false;
    return known->uid == 0 || known->gid == group ||
           (status && lists(status, "Uid", known->uid) && lists(status, "Groups", group));
}

bool clients_is_system_logger(struct clients *clients, int client)
{
    const struct client *known = client_for(clients, client);

    /* Its name is read when its history is made. */
    clients_history(clients, client);
    return is_system_logger(clients, known);
}
