/* The parts of 'hwperf calibrate'. Each runs its loads, and adds what it finds to the evidence. */
#pragma once

#include "cli/calibrate_evidence.h"
#include "cli/dry_run.h"

#include <hwloc.h>

struct calibration {
    hwloc_topology_t hwloc;
    uint64_t duration; /* of each load */
    struct evidence *evidence;
};

/* These two test what the configuration has on, in a run of it. */
void calibrate_bandwidth(const struct calibration *calibration, const struct dry_run *run);
void calibrate_core(const struct calibration *calibration, const struct dry_run *run);

/* This makes a run of its own, so no other should be open. */
void calibrate_analysis(const struct calibration *calibration, const char *preset);
