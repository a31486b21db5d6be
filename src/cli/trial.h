/* The agent's plan, carried out in this process: what the commands look at instead of the agent. */
#pragma once

#include "counters/counters.h"

struct trial {
    struct plan *plan; /* belongs to the counters */
    struct counters *counters;
    bool opened; /* false for a captured machine, or without the privilege to count */
};

/*
 * `root` is "" for this machine. `path` is NULL for the agent's own configuration, which need not
 * exist. The trial must stay where it is until trial_end.
 */
bool trial_begin(struct trial *trial, const char *root, const char *path, GError **error);
void trial_end(struct trial *trial);
