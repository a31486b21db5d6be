/* Events spelt with sysfs names: uncore_imc/cas_count_read/ and cpu/event=0x3c,umask=0x01/u. */
#pragma once

#include "perf/event.h"

bool sysfs_resolve(const struct pmus *pmus, const char *spec, struct event *event, GError **error);

/* Adds the event that `terms` spell on each of `boxes` (struct pmu) that has it. */
bool sysfs_add(const struct pmus *pmus, const GPtrArray *boxes, const char *terms, uint32_t exclude,
               struct event *event, GError **error);

/* The config word of the named event on `pmu`. False if it has no such event. */
bool sysfs_event_code(const struct pmus *pmus, const struct pmu *pmu, const char *name,
                      uint64_t *code);

/* The PMU family or core PMU that has an event of this name, or NULL. The caller frees it. */
char *sysfs_owner(const struct pmus *pmus, const char *name);

/* Lists each named event once for a whole family of boxes. */
void sysfs_list(const struct pmus *pmus, catalog_visit *visit, void *data);
