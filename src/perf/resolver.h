/* From a SPEC, in any of its spellings, to the encodings that count it on one machine. */
#pragma once

#include "perf/catalog.h"

struct resolver;

/* `pmus` must outlive the resolver. */
struct resolver *resolver_new(const struct pmus *pmus, enum vendor_patience patience);
void resolver_free(struct resolver *resolver);

/* Optional, for speed: says which SPECs will follow, so that perf is asked about all at once. */
void resolver_expect(struct resolver *resolver, const char *spec);

/*
 * Fills `event`, which event_init has prepared. The error is ERROR_INVALID, with the nearest valid
 * name where there is one, unless the spec could work on another machine or for another user.
 */
bool resolver_resolve(struct resolver *resolver, const char *spec, struct event *event,
                      GError **error);

struct catalog *resolver_catalog(struct resolver *resolver);
