/* Which of the agent's counters an accountant has been lent, and the commands that change that. */
#pragma once

#include "sources/cgroups/accounts.h"
#include "sources/cgroups/protocol.h"

/* What one CPU has. */
struct loan {
    bool is_on;
    uint64_t columns;
    uint64_t groups[COLUMN_LIMIT]; /* the serial of each column's, or 0 */
};

/* False if it could not be sent. `fds` has one for each bit of command->open. */
typedef bool command_sender(void *data, const struct command *command, const int *fds);

/*
 * Sends what makes `loans`, by CPU, agree with the counters; or with none, what ends them all.
 * False if some commands are yet to be sent.
 */
bool loans_follow(GArray *loans, const struct accounts *accounts, const struct counters *counters,
                  command_sender *send, void *data);
