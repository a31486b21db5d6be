/* How each kind of event name lists itself, for `hwperf list` and for suggestions. */
#pragma once

#define TRACEPOINT_DESCRIPTION "Tracepoint" /* the kernel gives them none */

/* `spec` can be written in the configuration as it stands. The strings last only for the call. */
typedef void catalog_visit(const char *spec, const char *description, void *data);
