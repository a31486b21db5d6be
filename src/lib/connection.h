/* The connection that lets the agent read the arena. Nothing here waits. All under the lock. */
#pragma once

#include "formats/control.h"
#include "util/backoff.h"

struct connection {
    struct sockaddr_un address;
    int memory; /* borrowed; -1 if there is to be no connection */
    int socket; /* or -1 */
    uint64_t retry_at;
    struct backoff backoff;
    struct verdict verdict; /* the latest */
};

void connection_init(struct connection *connection, int memory);

/* Takes in what the agent has said or done, and connects if it is time to. True if it did. */
bool connection_tend(struct connection *connection);

/* When connection_tend is next due even if the socket is silent; may be NEVER. */
uint64_t connection_due(const struct connection *connection);
