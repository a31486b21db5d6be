/* From sysfs's .scale and .unit files to the few units that metrics have. */
#pragma once

#include "perf/event.h"

/* Either text may be NULL. A unit that PCP cannot express is scaled and served as a count. */
bool units_convert(const char *scale_text, const char *unit_text, enum unit *unit, double *scale,
                   GError **error);

/* The same for an event in perf's tables. */
bool units_convert_perf(double perf_scale, const char *unit_text, enum unit *unit, double *scale,
                        GError **error);
