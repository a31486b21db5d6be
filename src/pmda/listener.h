/* Keeps the agent's socket at its path: takes it from an agent that pmcd has replaced, waits for
 * any other agent to give it up, and makes it again if it is removed. */
#pragma once

#include "formats/control.h"
#include "util/closer.h"

struct listener;

/* `accept` takes over each connection, which does not block. Never NULL. */
struct listener *listener_new(struct loop *loop, struct closer *closer,
                              const struct sockaddr_un *address, void (*accept)(void *data, int fd),
                              void *data);
void listener_free(struct listener *listener);

/* Why nobody can connect, or "". The text changes in place. */
const char *listener_problem(const struct listener *listener);
