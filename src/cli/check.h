/* The parts of 'hwperf check' that each source adds. */
#pragma once

#include "cli/dry_run.h"

/* Prints one line of the list of sources. */
void check_print_source(const char *name, enum source_state state, const char *reason);

void check_vmware(const struct dry_run *run);

/* False, having said why, if the configuration asks for sampling that cannot be had. */
bool check_sampling(const struct dry_run *run);
