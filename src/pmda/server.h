/* The agent's socket. Anyone may connect, so it bounds what each user can make the agent hold. */
#pragma once

#include "formats/control.h"
#include "util/task.h"

#include <sys/socket.h>

#define CLIENT_LIMIT 4096

struct server;

struct peer {
    struct ucred credentials; /* from the kernel */
    int socket;
    const struct greeting *greeting;
    int attachment; /* shared memory, or -1; the server closes it, after `part` */
};

struct offer {
    enum greeting_kind greeting;
    /* Returns what `part` is later given, or NULL and the refusal. */
    void *(*greet)(void *self, const struct peer *peer, GError **error);
    void (*part)(void *self, void *grant);
    /* Optional. The verdict waits until this is true, which must not take long; it may refuse. */
    bool (*is_settled)(void *self, void *grant, GError **error);
    /* Optional. The socket is there again, after a time in which clients found none, or another. */
    void (*catch_up)(void *self);
};

/* Never NULL. One user may hold half of `client_limit` connections, and root a few beyond it. */
struct server *server_new(struct loop *loop, struct tasks *tasks, unsigned client_limit);

/* Parts from every client, so it goes before those who made offers, and after tasks_finish. */
void server_free(struct server *server);

void server_offer(struct server *server, const struct offer *offer, void *self);

/* Why nobody can connect, or "". The text changes in place. */
const char *server_problem(const struct server *server);
