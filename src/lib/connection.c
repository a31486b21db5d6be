#include "lib/connection.h"

#include "lib/host.h"
#include "util/deadline.h"
#include "util/message.h"

#include <stdlib.h>
#include <sys/socket.h>

void connection_init(struct connection *connection, int memory)
{
    g_autofree char *usual =
        g_build_filename(secure_getenv("PCP_RUN_DIR") ?: USUAL_RUN_DIR, SOCKET_NAME, NULL);
    const char *path = secure_getenv(SOCKET_VARIABLE) ?: usual;
    const size_t room = sizeof(connection->address.sun_path);

    *connection = (struct connection){
        { AF_UNIX }, memory, .socket = -1, .backoff = { 100 * MILLISECOND, 5 * SECOND }
    };
    if (!*path || g_str_equal(path, "none") ||
        g_strlcpy(connection->address.sun_path, path, room) >= room)
        connection->memory = -1;
}

static void hang_up(struct connection *connection)
{
    descriptor_close(connection->socket);
    connection->socket = -1;
    connection->retry_at = backoff_next(&connection->backoff);
}

/* True if the agent has taken us on. */
static bool take_verdict(struct connection *connection)
{
    struct verdict verdict;

    /* An agent that leaves the greeting unread causes an error, which comes before its reason. */
    getsockopt(connection->socket, SOL_SOCKET, SO_ERROR, &(int){ 0 }, &(socklen_t){ sizeof(int) });
    if (!message_receive(connection->socket, &verdict, sizeof(verdict), NULL, NULL))
        return false;
    verdict.refusal[sizeof(verdict.refusal) - 1] = '\0';
    connection->verdict = verdict;
    return !*verdict.refusal;
}

static void listen_to_agent(struct connection *connection)
{
    while (connection->socket >= 0 && readable_by(connection->socket, 0)) {
        if (take_verdict(connection))
            connection->backoff.delay = 0;
        else
            hang_up(connection);
    }
}

bool connection_tend(struct connection *connection)
{
    const struct greeting greeting = { GREETING_REGIONS };

    /*
     * The host has closed our descriptors. We must not send one of its files, nor make an agent
     * that has our sums add them again.
     */
    if (!descriptor_is_ours(connection->memory) ||
        (connection->socket >= 0 && !descriptor_is_ours(connection->socket)))
        connection->memory = connection->socket = -1;
    listen_to_agent(connection);
    if (clock_now() < connection_due(connection))
        return false;

    connection->socket =
        descriptor_keep(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (connect(connection->socket, (struct sockaddr *)&connection->address,
                sizeof(connection->address)) == 0) {
        if (message_send(connection->socket, &greeting, sizeof(greeting), &connection->memory, 1))
            return true;
        /* It may have said why it hung up. */
        take_verdict(connection);
    }
    hang_up(connection);
    return false;
}

uint64_t connection_due(const struct connection *connection)
{
    return connection->memory >= 0 && connection->socket < 0 ? connection->retry_at : NEVER;
}
