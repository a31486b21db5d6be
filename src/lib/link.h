/* The connection that lets the agent read the arena. Nothing here waits. All under the lock. */
#pragma once

#include "control/wire.h"

#include <stdbool.h>
#include <sys/un.h>

struct link {
    struct sockaddr_un address;
    int memory; /* borrowed; -1 if there is to be no link */
    int socket; /* or -1 */
    uint64_t retry_at;
    uint64_t delay;
    struct verdict verdict; /* the latest */
};

void link_init(struct link *link, int memory);

/* Takes in what the agent has said or done, and connects if it is time to. True if it did. */
bool link_tend(struct link *link);

/* When link_tend is next due even if the socket is silent; may be NEVER. */
uint64_t link_due(const struct link *link);
