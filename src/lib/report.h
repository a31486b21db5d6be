/* The report that a process writes. All under the lock. */
#pragma once

#include "lib/process.h"

/* Brings up to date what the journal says about the process, in case it ends without notice. */
void report_refresh(struct process *process);

/* Copies the journal to a file that it does not map. The first failure is named on stderr. */
void report_save(struct process *process);

/* Each of these lends the lock meanwhile. The first replaces the journal in the process's file. */
bool report_finish(struct process *process, GError **error);
bool report_write(struct process *process, const char *path, GError **error);
