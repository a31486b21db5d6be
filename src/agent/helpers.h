/* The samplers that the opener has started: one for each plan that samples, until it has ended. */
#pragma once

#include "plan/plan.h"

/* One runs, one may be finishing, and some may be on their way out without having run. */
#define SAMPLER_LIMIT 8

struct samplers {
    unsigned count;
    struct {
        pid_t pid;
        int handle; /* a pidfd */
    } started[SAMPLER_LIMIT];
};

/* Returns the socket through which the new one is given its orders, or -1. */
int samplers_start(struct samplers *samplers, const struct plan *plan, GError **error);

/* Reaps those that end, until `socket` is readable or none is left. */
void samplers_tend(struct samplers *samplers, int socket);

void samplers_kill(struct samplers *samplers);
