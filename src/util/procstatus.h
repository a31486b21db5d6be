/* The text of /proc/PID/status. */
#pragma once

#include <glib.h>

/* The words after "FIELD:", for any field but the first; none if it is missing. Free them. */
GStrv status_words(const char *status, const char *field);
