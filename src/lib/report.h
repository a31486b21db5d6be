/* The report that a process writes. */
#pragma once

#include "lib/process.h"

/* Writes to `fd`, which may be -1 with errno set, and closes it. Under the lock. */
bool report_write(const struct process *process, int fd, const char *path, GError **error);
