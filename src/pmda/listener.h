/* Keeps the agent's socket at its path: takes it from an agent that pmcd has replaced, waits for
 * any other agent to give it up, and makes it again if it is removed. */
#pragma once

#include "formats/control.h"
#include "util/closer.h"

struct listener;

struct listener_calls {
    void (*listening)(void *data);      /* each time that the socket has been made */
    void (*accept)(void *data, int fd); /* takes over the connection, which does not block */
    void *data;
};

/* Never NULL. */
struct listener *listener_new(struct loop *loop, struct closer *closer,
                              const struct sockaddr_un *address, struct listener_calls calls);
void listener_free(struct listener *listener);

/* Why nobody can connect, or "". The text changes in place. */
const char *listener_problem(const struct listener *listener);
