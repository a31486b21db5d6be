/* The sources' privileged programs that the opener has started, until they have ended. */
#pragma once

#include "plan/plan.h"

#define HELPER_LIMIT SOURCE_LIMIT

struct helpers {
    unsigned count;
    struct helper {
        pid_t pid;
        int handle;       /* a pidfd */
        int hang_up;      /* readable once its source has closed the channel; -1 after that */
        uint64_t kill_at; /* by clock_now, or NEVER */
    } started[HELPER_LIMIT];
};

/* Starts `program` from the agent's own folder. Returns the other end of its channel, or -1. */
int helpers_start(struct helpers *helpers, const char *program, const struct plan *plan,
                  GError **error);

/*
 * Reaps those that end, and kills those that outlast their channels, until `socket` is readable or
 * none is left.
 */
void helpers_tend(struct helpers *helpers, int socket);

void helpers_kill(struct helpers *helpers);
