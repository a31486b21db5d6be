#include "pmda/server.h"

#include "pmda/listener.h"
#include "pmda/pcp.h"
#include "util/descriptors.h"
#include "util/message.h"

#include <fcntl.h>

#define ROOT_RESERVE 8
#define SETTLE_PERIOD (2 * MILLISECOND)

struct server {
    struct loop *loop;
    struct tasks *tasks;
    struct closer *closer;
    struct listener *listener; /* NULL if there is no address */
    GError *no_address;
    unsigned client_limit;
    const struct offer *offers[GREETING_KIND_COUNT];
    void *selves[GREETING_KIND_COUNT];
    GHashTable *clients;
    GHashTable *held_by_user; /* uid to its number of clients */
    GQueue unsettled;         /* clients whose verdict waits */
    struct timer settle;
};

struct socket_client {
    struct server *server;
    struct watch watch;
    struct ucred credentials;
    const struct offer *offer;
    void *grant; /* NULL until it has greeted */
    /* Held to the end: whoever lets go of it last must free as much memory as the user has chosen.
     */
    int attachment;
};

/* Returns how many the user holds after the change. */
static unsigned count_for(struct server *server, uid_t user, int change)
{
    void *key = GUINT_TO_POINTER(user);
    const int held = GPOINTER_TO_INT(g_hash_table_lookup(server->held_by_user, key)) + change;

    if (held)
        g_hash_table_insert(server->held_by_user, key, GINT_TO_POINTER(held));
    else
        g_hash_table_remove(server->held_by_user, key);
    return (unsigned)held;
}

static void client_free(void *data)
{
    struct socket_client *client = data;

    if (client->grant)
        client->offer->part(client->server->selves[client->offer->greeting], client->grant);
    count_for(client->server, client->credentials.uid, -1);
    loop_unwatch(client->server->loop, &client->watch);
    closer_add(client->server->closer, client->watch.fd);
    closer_add(client->server->closer, client->attachment);
    g_free(client);
}

static void send_verdict(int socket, const GError *refusal)
{
    struct verdict verdict = { "" };

    if (refusal)
        g_strlcpy(verdict.refusal, refusal->message, sizeof(verdict.refusal));
    message_send(socket, &verdict, sizeof(verdict), NULL, 0);
}

static void conclude(struct socket_client *client, const GError *refusal)
{
    send_verdict(client->watch.fd, refusal);
    if (refusal)
        g_hash_table_remove(client->server->clients, client);
    else
        loop_watch(client->server->loop, &client->watch);
}

static void settle(struct socket_client *client)
{
    struct server *server = client->server;
    const struct offer *offer = client->offer;
    g_autoptr(GError) error = NULL;

    if (!offer->is_settled ||
        offer->is_settled(server->selves[offer->greeting], client->grant, &error)) {
        conclude(client, error);
        return;
    }
    g_queue_push_tail(&server->unsettled, client);
    loop_set_timer(server->loop, &server->settle,
                   MIN(server->settle.at, clock_now() + SETTLE_PERIOD));
}

static void on_settle(void *data)
{
    struct server *server = data;

    for (unsigned left = server->unsettled.length; left; left--)
        settle(g_queue_pop_head(&server->unsettled));
}

/* Each counts as so many clients that one user can keep only a few threads waiting. */
static int stray_weight(const struct server *server)
{
    return (int)server->client_limit / 8 + 1;
}

static void close_stray(void *client)
{
    close(((const struct socket_client *)client)->attachment);
}

static void on_stray_closed(void *data)
{
    struct socket_client *client = data;

    client->attachment = -1;
    count_for(client->server, client->credentials.uid, -stray_weight(client->server));
    g_hash_table_remove(client->server->clients, client);
}

/* Closing a file flushes it, for as long as its file system likes. That may be the user's own. */
static void refuse_stray(struct socket_client *client)
{
    g_autoptr(GError) error = NULL;

    error_set(&error, ERROR_INVALID, "the agent takes no descriptor but a sealed memfd");
    send_verdict(client->watch.fd, error);

    count_for(client->server, client->credentials.uid, stray_weight(client->server));
    task_start(client->server->tasks, close_stray, on_stray_closed, client);
}

static bool is_understood(const struct server *server, const struct greeting *greeting,
                          ssize_t length)
{
    return (length == sizeof(greeting->kind) || length == sizeof(*greeting)) &&
           greeting->kind < GREETING_KIND_COUNT && server->offers[greeting->kind] &&
           !greeting->name[HOLD_NAME_LIMIT];
}

/* Whatever is not understood stays in the socket, so that only the closer ever releases it. */
static void greet(struct socket_client *client)
{
    struct server *server = client->server;
    const uid_t user = client->credentials.uid;
    struct greeting greeting = { 0 };
    struct peer peer = { client->credentials, client->watch.fd, &greeting, -1 };
    g_autoptr(GError) error = NULL;
    const bool has_strays = user != 0 && count_for(server, user, 0) > server->client_limit / 2;
    const ssize_t length =
        has_strays ? -1 : message_peek(peer.socket, &greeting, sizeof(greeting), &peer.attachment);

    loop_unwatch(server->loop, &client->watch);
    client->attachment = peer.attachment;
    if (peer.attachment >= 0 && fcntl(peer.attachment, F_GET_SEALS) < 0) {
        refuse_stray(client);
        return;
    }
    if (is_understood(server, &greeting, length)) {
        recv(peer.socket, NULL, 0, 0);
        client->offer = server->offers[greeting.kind];
        client->grant = client->offer->greet(server->selves[greeting.kind], &peer, &error);
    } else {
        error_set(&error, ERROR_INVALID,
                  has_strays ? "the agent is still closing what this user has sent"
                             : "the agent does not understand this request");
    }
    if (error)
        conclude(client, error);
    else
        settle(client);
}

/* After the greeting, whatever a client does ends its grant. */
static void on_client(void *data)
{
    struct socket_client *client = data;

    if (client->grant)
        g_hash_table_remove(client->server->clients, client);
    else
        greet(client);
}

static bool has_room(struct server *server, uid_t user, GError **error)
{
    const unsigned limit = server->client_limit;

    if (user != 0 && count_for(server, user, 0) >= limit / 2)
        return fail(error, ERROR_FAILED, "the agent takes at most %u connections from one user",
                    limit / 2);
    return g_hash_table_size(server->clients) < limit + (user == 0 ? ROOT_RESERVE : 0) ||
           fail(error, ERROR_FAILED, "the agent takes at most %u connections", limit);
}

static void on_connection(void *data, int fd)
{
    struct server *server = data;
    struct ucred credentials;
    g_autoptr(GError) error = NULL;

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials,
                   &(socklen_t){ sizeof(credentials) }) ||
        !has_room(server, credentials.uid, &error)) {
        if (error)
            send_verdict(fd, error);
        closer_add(server->closer, fd);
        return;
    }

    struct socket_client *client = g_new(struct socket_client, 1);
    *client =
        (struct socket_client){ server, { fd, on_client, client }, credentials, .attachment = -1 };
    count_for(server, credentials.uid, +1);
    g_hash_table_add(server->clients, client);
    loop_watch(server->loop, &client->watch);
}

static void on_listening(void *data)
{
    const struct server *server = data;

    for (unsigned kind = 0; kind < GREETING_KIND_COUNT; kind++)
        if (server->offers[kind] && server->offers[kind]->catch_up)
            server->offers[kind]->catch_up(server->selves[kind]);
}

struct server *server_new(struct loop *loop, struct tasks *tasks, unsigned client_limit)
{
    struct server *server = g_new(struct server, 1);
    struct sockaddr_un address;

    *server = (struct server){
        .loop = loop,
        .tasks = tasks,
        .closer = closer_new(loop, tasks),
        .client_limit = client_limit,
        .clients = g_hash_table_new_full(NULL, NULL, client_free, NULL),
        .held_by_user = g_hash_table_new(NULL, NULL),
        .settle = { on_settle, server, NEVER },
    };
    if (control_address(pmGetConfig("PCP_RUN_DIR"), &address, &server->no_address))
        server->listener =
            listener_new(loop, server->closer, &address,
                         (struct listener_calls){ on_listening, on_connection, server });
    return server;
}

void server_free(struct server *server)
{
    g_clear_pointer(&server->listener, listener_free);
    g_queue_clear(&server->unsettled);
    g_hash_table_unref(server->clients);
    g_hash_table_unref(server->held_by_user);
    loop_set_timer(server->loop, &server->settle, NEVER);
    closer_free(server->closer);
    g_clear_error(&server->no_address);
    g_free(server);
}

void server_offer(struct server *server, const struct offer *offer, void *self)
{
    server->offers[offer->greeting] = offer;
    server->selves[offer->greeting] = self;
}

const char *server_problem(const struct server *server)
{
    return server->listener ? listener_problem(server->listener) : server->no_address->message;
}
