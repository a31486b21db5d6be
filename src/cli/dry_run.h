/* The agent's plan, carried out in this process: what the commands look at instead of the agent. */
#pragma once

#include "sources/list.h"

struct dry_run {
    struct source_set set; /* its loop never runs, so no helper starts and nothing is tried twice */
    bool opened;           /* false for a captured machine, or without the privilege to count */
};

/*
 * `root` is "" for this machine. `path` is NULL for the agent's own configuration, which need not
 * exist. The run must stay where it is until source_set_close.
 */
bool dry_run_begin(struct dry_run *run, const char *root, const char *path, GError **error);

/* The same for this machine with that one preset, whatever its configuration says. */
bool dry_run_begin_preset(struct dry_run *run, const char *preset, GError **error);

/* Waits, for a few seconds at most, until every multiplexed counter has had a turn. */
void dry_run_settle(const struct dry_run *run);
