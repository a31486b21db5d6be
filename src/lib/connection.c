#include "lib/connection.h"

#include "lib/host.h"
#include "util/deadline.h"
#include "util/message.h"

#include <stdlib.h>

void connection_init(struct connection *connection, int memory)
{
    const char *path = connection->address.sun_path;

    *connection = (struct connection){ .memory = memory,
                                       .socket = -1,
                                       .backoff = { 100 * MILLISECOND, 5 * SECOND } };
    /* The library cannot ask libpcp. */
    if (!control_address(secure_getenv("PCP_RUN_DIR") ?: "/run/pcp", &connection->address, NULL) ||
        !*path || g_str_equal(path, "none"))
        connection->memory = -1;
}

static void hang_up(struct connection *connection)
{
    descriptor_close(connection->socket);
    connection->socket = -1;
    connection->retry_at = backoff_next(&connection->backoff);
}

static void listen_to_agent(struct connection *connection)
{
    while (connection->socket >= 0 && readable_by(connection->socket, 0)) {
        if (control_take_verdict(connection->socket, &connection->verdict) &&
            !*connection->verdict.refusal)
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

    connection->socket = descriptor_keep(control_connect(&connection->address));
    if (message_send(connection->socket, &greeting, sizeof(greeting.kind), &connection->memory, 1))
        return true;
    /* It may have said why it hung up. */
    control_take_verdict(connection->socket, &connection->verdict);
    hang_up(connection);
    return false;
}

uint64_t connection_due(const struct connection *connection)
{
    return connection->memory >= 0 && connection->socket < 0 ? connection->retry_at : NEVER;
}
