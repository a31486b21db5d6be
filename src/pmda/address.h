/* Where the agent's socket is. */
#pragma once

#include "util/error.h"

#include <sys/un.h>

bool control_address(struct sockaddr_un *address, GError **error);

/* A connected socket, or -1 with errno set. */
int control_connect(const struct sockaddr_un *address);
