/* Makes a plan by looking at a machine. */
#pragma once

#include "plan/config.h"
#include "plan/plan.h"

/*
 * `root` is "" for this machine, or a captured one's directory. A bad event is marked in the plan;
 * the only error is a machine whose CPUs cannot be found. `earlier`, which may be NULL, tells
 * where the CPUs were that have gone offline since, and whether the core PMU has been tested.
 */
struct plan *planner_run(const struct config *config, const char *root, const struct plan *earlier,
                         enum vendor_patience patience, GError **error);
