#include "pmda/server.h"

#include "pmda/pcp.h"
#include "util/descriptors.h"
#include "util/message.h"

#include <errno.h>
#include <sys/stat.h>

#define ROOT_RESERVE 8
#define ACCEPT_RETRY SECOND

struct server {
    struct loop *loop;
    struct sockaddr_un address;
    struct watch listener;
    struct timer retry;
    GError *problem;
    unsigned client_limit;
    const struct offer *offers[GREETING_KIND_COUNT];
    void *selves[GREETING_KIND_COUNT];
    GHashTable *clients;
    GHashTable *held_by_user; /* uid to its number of clients */
};

struct socket_client {
    struct server *server;
    struct watch watch;
    struct ucred credentials;
    const struct offer *offer;
    void *grant; /* NULL until it has greeted */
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
    close(client->watch.fd);
    g_free(client);
}

static void send_verdict(int socket, const GError *refusal)
{
    struct verdict verdict = { "" };

    if (refusal)
        g_strlcpy(verdict.refusal, refusal->message, sizeof(verdict.refusal));
    message_send(socket, &verdict, sizeof(verdict), NULL, 0);
}

static void greet(struct socket_client *client)
{
    struct greeting greeting = { 0 };
    g_autoptr(GError) error = NULL;
    int fds[MESSAGE_FD_LIMIT];
    unsigned count = 0;

    if (message_receive(client->watch.fd, &greeting, sizeof(greeting), fds, &count) && count <= 1 &&
        greeting.kind < GREETING_KIND_COUNT && client->server->offers[greeting.kind]) {
        const struct peer peer = { client->credentials, client->watch.fd, count ? fds[0] : -1 };

        client->offer = client->server->offers[greeting.kind];
        client->grant =
            client->offer->greet(client->server->selves[client->offer->greeting], &peer, &error);
    } else {
        error_set(&error, ERROR_INVALID, "the agent does not understand this request");
    }
    close_all(fds, count);
    send_verdict(client->watch.fd, error);
}

/* After the greeting, whatever a client does ends its grant. */
static void on_client(void *data)
{
    struct socket_client *client = data;
    const bool greeted = client->grant != NULL;

    if (!greeted)
        greet(client);
    if (greeted || !client->grant)
        g_hash_table_remove(client->server->clients, client);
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

static void on_connection(void *data)
{
    struct server *server = data;
    const int fd = accept4(server->listener.fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct ucred credentials;
    g_autoptr(GError) error = NULL;

    /* The connection stays waiting, so the loop would spin. */
    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        loop_unwatch(server->loop, &server->listener);
        loop_set_timer(server->loop, &server->retry, clock_now() + ACCEPT_RETRY);
    }
    if (fd < 0)
        return;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials,
                   &(socklen_t){ sizeof(credentials) }) ||
        !has_room(server, credentials.uid, &error)) {
        if (error)
            send_verdict(fd, error);
        close(fd);
        return;
    }

    struct socket_client *client = g_new(struct socket_client, 1);
    *client = (struct socket_client){ server, { fd, on_client, client }, credentials, NULL, NULL };
    count_for(server, credentials.uid, +1);
    g_hash_table_add(server->clients, client);
    loop_watch(server->loop, &client->watch);
}

static void on_retry(void *data)
{
    struct server *server = data;

    loop_watch(server->loop, &server->listener);
}

static bool listen_at(int fd, const struct sockaddr_un *address, GError **error)
{
    autoclose const int other = control_connect(address);
    struct stat info;

    if (other >= 0)
        return fail(error, ERROR_FAILED, "another agent listens on %s", address->sun_path);
    if (lstat(address->sun_path, &info) == 0 && S_ISSOCK(info.st_mode))
        unlink(address->sun_path);

    const mode_t mask = umask(S_IXUSR | S_IXGRP | S_IXOTH);
    const bool bound = bind(fd, (const struct sockaddr *)address, sizeof(*address)) == 0;
    umask(mask);
    return (bound && listen(fd, SOMAXCONN) == 0) ||
           fail(error, ERROR_FAILED, "cannot listen on %s: %s", address->sun_path,
                g_strerror(errno));
}

struct server *server_new(struct loop *loop, unsigned client_limit)
{
    struct server *server = g_new(struct server, 1);

    *server = (struct server){
        .loop = loop,
        .listener = { socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                      on_connection, server },
        .retry = { on_retry, server, NEVER },
        .client_limit = client_limit,
        .clients = g_hash_table_new_full(NULL, NULL, client_free, NULL),
        .held_by_user = g_hash_table_new(NULL, NULL),
    };
    if (control_address(pmGetConfig("PCP_RUN_DIR"), &server->address, &server->problem) &&
        listen_at(server->listener.fd, &server->address, &server->problem))
        loop_watch(loop, &server->listener);
    return server;
}

void server_free(struct server *server)
{
    if (!server->problem)
        unlink(server->address.sun_path);
    g_hash_table_unref(server->clients);
    g_hash_table_unref(server->held_by_user);
    loop_set_timer(server->loop, &server->retry, NEVER);
    close(server->listener.fd);
    g_clear_error(&server->problem);
    g_free(server);
}

void server_offer(struct server *server, const struct offer *offer, void *self)
{
    server->offers[offer->greeting] = offer;
    server->selves[offer->greeting] = self;
}

const char *server_problem(const struct server *server)
{
    return server->problem ? server->problem->message : NULL;
}
