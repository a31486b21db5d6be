/* The parts of 'hwperf check' that each source adds. */
#pragma once

#include "cli/trial.h"

/* Prints one line of the list of sources. */
void check_print_source(const char *name, enum source_state state, const char *reason);

void check_vmware(const struct trial *trial);

/* False, having said why, if the configuration asks for sampling that cannot be had. */
bool check_sampling(const struct trial *trial);
