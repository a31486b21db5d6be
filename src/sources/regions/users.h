/* Users' names, without letting a directory service that hangs take the agent with it. */
#pragma once

#include "util/task.h"

#include <sys/types.h>

struct users *users_new(struct tasks *tasks);
void users_free(struct users *users);

/*
 * The name as a part of an instance name, or else the number; the caller frees it. NULL while a
 * directory service is being asked: call again, for a few seconds at most.
 */
char *users_name(struct users *users, uid_t user);
