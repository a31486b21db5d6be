/* Events spelt with sysfs names: uncore_imc/cas_count_read/ and cpu/event=0x3c,umask=0x01/u. */
#pragma once

#include "perf/event.h"

/* Fails, with the nearest PMU's name or the news that this machine lacks it. */
bool sysfs_lacks_pmu(const struct pmus *pmus, const char *name, struct event *event,
                     GError **error);

/* Whether any of `boxes` (struct pmu) has an event or a term of that name. */
bool sysfs_knows(const struct pmus *pmus, const GPtrArray *boxes, const char *word);

/* Sets `terms` in an encoding that has a PMU's own code. */
bool sysfs_adjust(const struct pmus *pmus, const char *terms, struct encoding *encoding,
                  GError **error);

/* Adds the event that `terms` spell on each of `boxes` that has it. */
bool sysfs_add(const struct pmus *pmus, const GPtrArray *boxes, const char *terms,
               struct event *event, GError **error);

/* The config word of the named event on `pmu`. False if it has no such event. */
bool sysfs_event_code(const struct pmus *pmus, const struct pmu *pmu, const char *name,
                      uint64_t *code);

/* The PMU family or core PMU that has an event of this name, or NULL. The caller frees it. */
char *sysfs_owner(const struct pmus *pmus, const char *name);

/* Lists each named event once for a whole family of boxes. */
void sysfs_list(const struct pmus *pmus, catalog_visit *visit, void *data);
