/* The agent's plan, carried out in this process: what the commands look at instead of the agent. */
#pragma once

#include "bandwidth/traffic.h"

struct trial {
    struct plan *plan; /* belongs to the counters */
    struct counters *counters;
    struct traffic *traffic;
    bool opened; /* false for a captured machine, or without the privilege to count */
};

/*
 * `root` is "" for this machine. `path` is NULL for the agent's own configuration, which need not
 * exist. The trial must stay where it is until trial_end.
 */
bool trial_begin(struct trial *trial, const char *root, const char *path, GError **error);

/* Waits, for a few seconds at most, until every multiplexed counter has had a turn. */
void trial_settle(const struct trial *trial);

void trial_end(struct trial *trial);
