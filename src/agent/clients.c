#include "agent/clients.h"

#include "agent/pcp.h"
#include "util/files.h"
#include "util/procstatus.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#define UNTOLD UINT64_MAX

struct client {
    uint64_t uid, gid, pid;
};

struct clients {
    GHashTable *by_number;
    uid_t pcp_user;
};

struct clients *clients_new(void)
{
    struct clients *clients = g_new(struct clients, 1);
    char *name = NULL;

    pmGetUsername(&name);

    const struct passwd *user = getpwnam(name);
    clients->by_number = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    clients->pcp_user = user ? user->pw_uid : geteuid();
    return clients;
}

void clients_free(struct clients *clients)
{
    g_hash_table_unref(clients->by_number);
    g_free(clients);
}

void clients_note(struct clients *clients, int client, int attribute, const char *value, int size)
{
    struct client *known = g_hash_table_lookup(clients->by_number, GINT_TO_POINTER(client));
    g_autofree char *text = g_strndup(value, (size_t)MAX(size, 0));
    uint64_t number = 0;

    if (!text || !number_parse(text, &number))
        return;
    if (!known) {
        known = g_memdup2(&(struct client){ UNTOLD, UNTOLD, UNTOLD }, sizeof(*known));
        g_hash_table_insert(clients->by_number, GINT_TO_POINTER(client), known);
    }
    if (attribute == PMDA_ATTR_USERID)
        known->uid = number;
    else if (attribute == PMDA_ATTR_GROUPID)
        known->gid = number;
    else if (attribute == PMDA_ATTR_PROCESSID)
        known->pid = number;
}

void clients_forget(struct clients *clients, int client)
{
    g_hash_table_remove(clients->by_number, GINT_TO_POINTER(client));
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
