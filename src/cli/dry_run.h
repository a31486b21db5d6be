/* The agent's plan, carried out in this process: what the commands look at instead of the agent. */
#pragma once

#include "sources/bandwidth/traffic.h"

struct dry_run {
    struct plan *plan; /* belongs to the counters */
    struct counters *counters;
    struct traffic *traffic;
    bool opened; /* false for a captured machine, or without the privilege to count */
};

/*
 * `root` is "" for this machine. `path` is NULL for the agent's own configuration, which need not
 * exist. The run must stay where it is until dry_run_end.
 */
bool dry_run_begin(struct dry_run *run, const char *root, const char *path, GError **error);

/* Waits, for a few seconds at most, until every multiplexed counter has had a turn. */
void dry_run_settle(const struct dry_run *run);

void dry_run_end(struct dry_run *run);
