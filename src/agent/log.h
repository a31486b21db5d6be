/* The agent's log. A fault that repeats for a year must not fill the disk. */
#pragma once

#include <glib.h>
#include <syslog.h>

/* Writes one line, unless too many have been written lately; the next one says how many were not.
 */
void log_line(int priority, const char *format, ...) G_GNUC_PRINTF(2, 3);
