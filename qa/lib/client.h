/* What the test tools that are PCP clients share. Any error ends the program. */
#pragma once

#include <glib.h>
#include <pcp/pmapi.h>

struct client {
    int count;
    const char **names;
    pmID *pmids;
    pmDesc *descriptors;
};

static inline int client_checked(int status, const char *what)
{
    if (status < 0) {
        g_printerr("%s: %s: %s\n", g_get_prgname(), what, pmErrStr(status));
        exit(EXIT_FAILURE);
    }
    return status;
}

static inline void client_options(int *argc, char ***argv, const GOptionEntry *options)
{
    g_autoptr(GOptionContext) context = g_option_context_new("METRIC...");

    g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse(context, argc, argv, NULL) || *argc < 2)
        client_checked(-EINVAL, "arguments");
}

/* Returns the new context, which is now the current one. */
static inline int client_connect(void)
{
    return client_checked(pmNewContext(PM_CONTEXT_HOST, "local:"), "pmcd");
}

static inline void client_add_name(const char *name, void *names)
{
    g_ptr_array_add(names, g_strdup(name));
}

/* `roots` are metrics or subtrees, and end with NULL. */
static inline void client_look_up(struct client *client, char **roots)
{
    GPtrArray *names = g_ptr_array_new();

    for (; *roots; roots++)
        client_checked(pmTraversePMNS_r(*roots, client_add_name, names), *roots);
    client->count = (int)names->len;
    client->pmids = g_new(pmID, names->len);
    client->descriptors = g_new(pmDesc, names->len);
    client->names = (const char **)g_ptr_array_free(names, FALSE);
    client_checked(pmLookupName(client->count, client->names, client->pmids), "names");
    for (int i = 0; i < client->count; i++)
        client_checked(pmLookupDesc(client->pmids[i], &client->descriptors[i]), client->names[i]);
}

static inline pmResult *client_fetch(const struct client *client)
{
    pmResult *result = NULL;

    client_checked(pmFetch(client->count, client->pmids, &result), "fetch");
    return result;
}
