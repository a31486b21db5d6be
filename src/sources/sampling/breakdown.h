/*
 * Sampled events by name, in a bounded instance domain. The instances and what was evicted always
 * add up to all that was added.
 */
#pragma once

#include "pmda/pool.h"

#include <stdint.h>

#define OTHER_NAME "[other]"
/* A breakdown is full at this many bytes of names. Each client that lists them takes several
 * copies. */
#define BREAKDOWN_NAME_BYTES ((size_t)16 << 20)

struct breakdown;

/* The domain gains [other] and [unknown], which do not count toward the limit. */
struct breakdown *breakdown_new(struct domains *domains, unsigned domain);
void breakdown_free(struct breakdown *breakdown);

/* `idle` and `now` are in nanoseconds. A lower limit evicts those that were seen longest ago. */
void breakdown_set_bounds(struct breakdown *breakdown, unsigned limit, uint64_t idle);
void breakdown_add(struct breakdown *breakdown, const char *name, uint64_t weight, uint64_t now);

/*
 * The same for a stack. One that finds no room goes to "COMMAND,[truncated],FUNCTION", of which
 * there may be half as many again, and failing that to "COMMAND,[truncated]", an eighth as many.
 */
void breakdown_add_stack(struct breakdown *breakdown, const char *stack, uint64_t weight,
                         uint64_t now);

/* When the instance was added; 0 for those that stay. */
uint64_t breakdown_birth(const struct breakdown *breakdown, unsigned instance);

/* Evicts every instance but [other] and [unknown]. */
void breakdown_evict_all(struct breakdown *breakdown);

/* Makes every figure zero. The instances stay. */
void breakdown_restart(struct breakdown *breakdown);

/* False if there is no such instance. */
bool breakdown_value(const struct breakdown *breakdown, unsigned instance, uint64_t *value);
uint64_t breakdown_evicted(const struct breakdown *breakdown);
