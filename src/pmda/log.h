/* The agent's log. A fault that repeats for a year must not fill the disk. */
#pragma once

#include "util/task.h"

#include <glib.h>
#include <syslog.h>

/* Writes one line, unless there have been too many lately; the next says how many were lost. */
void log_line(int priority, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* From now on a task writes the lines, since a write can wait for the disk. NULL undoes that. */
void log_through(struct tasks *tasks);
