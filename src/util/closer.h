/*
 * Closes descriptors in the background, in the order given. Closing a tracepoint waits for an RCU
 * grace period, and closing a socket releases whatever its peer has sent to it.
 */
#pragma once

#include "util/task.h"

struct closer;

struct closer *closer_new(struct loop *loop, struct tasks *tasks);

/* After tasks_finish. It closes at once what is left. */
void closer_free(struct closer *closer);

/* Takes over `fd`, unless that is negative. */
void closer_add(struct closer *closer, int fd);

/* How many are yet to be closed. */
unsigned closer_backlog(const struct closer *closer);
