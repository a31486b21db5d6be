/* From a SPEC, in any of its spellings, to the encodings that count it on one machine. */
#pragma once

#include "perf/event.h"

struct resolver;

/* `pmus` must outlive the resolver. */
struct resolver *resolver_new(const struct pmus *pmus);
void resolver_free(struct resolver *resolver);

/*
 * Fills `event`, which event_init has prepared. The error is ERROR_INVALID, with the nearest valid
 * name where there is one, unless the spec could work on another machine or for another user.
 */
bool resolver_resolve(struct resolver *resolver, const char *spec, struct event *event,
                      GError **error);

/* Lists every name that might work here. Some will not: only opening one tells. */
void resolver_list(struct resolver *resolver, catalog_visit *visit, void *data);
