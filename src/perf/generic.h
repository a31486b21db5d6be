/* Events that the kernel names itself (cycles, LLC-loads, page-faults), and raw codes (r013c). */
#pragma once

#include "perf/event.h"

/* Fills in the type and config of `name`, which has no modifiers. False if it is none of these. */
bool generic_find(const char *name, struct encoding *encoding);

/* Adds a software, hardware, cache or raw encoding on every PMU that should count it. */
bool generic_add(const struct pmus *pmus, struct encoding encoding, struct event *event,
                 GError **error);

/* Fails with the reason why a core event cannot be counted on a machine with no core PMU. */
bool generic_lacks_core_pmu(struct event *event, GError **error);

/* What to sample where `spec` cannot be: cpu-clock with its modifiers if it is cycles, or NULL. */
char *generic_stand_in(const char *spec);

void generic_list(catalog_visit *visit, void *data);
