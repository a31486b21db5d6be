/* Users' names, without letting a directory service that hangs take the agent with it. */
#pragma once

#include "sources/regions/allowance.h"

#include <sys/types.h>

/*
 * The name as a part of an instance name, or else the number. Time spent waiting for anything but
 * /etc/passwd is taken from `waiting`. The caller frees the result.
 */
char *user_name(uid_t user, struct allowance *waiting, uint64_t now);
