/* Kernel tracepoints, named SUBSYSTEM:EVENT. Looking one up needs root. */
#pragma once

#include "perf/event.h"

struct tracepoints;

/* Never NULL. Where tracefs is not mounted, it gets a mount that no other process sees. */
struct tracepoints *tracepoints_open(const char *root);
void tracepoints_close(struct tracepoints *tracepoints);

bool tracepoints_readable(const struct tracepoints *tracepoints);
bool tracepoints_have_subsystem(const struct tracepoints *tracepoints, const char *subsystem);
bool tracepoints_find(const struct tracepoints *tracepoints, const char *subsystem,
                      const char *name, uint64_t *id);
void tracepoints_list(const struct tracepoints *tracepoints, catalog_visit *visit, void *data);
