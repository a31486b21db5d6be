/* Runs a load on its CPU, and measures what a preset's figures count meanwhile. */
#pragma once

#include "cli/calibrate_trials.h"
#include "sources/analysis/figures.h"

struct measurement {
    struct outcome outcome;
    /* By figure, as in figures.all. */
    double counted[PRESET_FIGURES]; /* NAN if it had no value, or a gap */
    bool is_on_cpu[PRESET_FIGURES]; /* or else the machine's, less its rate before the load */
};

/* The load runs from a little before the `duration` that is measured until just after it. */
bool meter_measure(const struct figures *figures, struct load *load, uint64_t duration,
                   struct measurement *measurement, GError **error);
