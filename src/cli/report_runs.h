/* What a reader must know about which processes a sum is made of. */
#pragma once

#include "cli/report_data.h"

/* One rank of a job may start several programs, which then have the same run and rank. */
void report_note_launch(struct report *report, const struct report_process *process);
bool report_skips_launch(const struct report *report, const struct report_process *process);

/* Adds warnings about several runs in one sum, missing ranks and unfinished processes. */
void report_warn_of_runs(struct report *report);
