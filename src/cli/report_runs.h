/* What a reader must know about which processes a sum is made of. */
#pragma once

#include "cli/report_data.h"

/* Adds warnings about several runs in one sum, missing ranks and unfinished processes. */
void report_warn_of_runs(struct report *report);
