/* Ranges of addresses, each with a payload. A new one replaces whatever it overlaps. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define RANGES_LIMIT ((size_t)32 << 20)  /* bytes in one set; past it, the set starts afresh */
#define BUDGET_LIMIT ((size_t)256 << 20) /* in all sets; past it, new ranges only erase */

struct ranges; /* NULL is an empty set */

/*
 * Returns room for `size` bytes of payload, or NULL if the range is not kept. The payload is copied
 * as bytes if the range is split. *spent is the total of all sets, and must outlive them.
 */
void *ranges_put(struct ranges **ranges, uint64_t start, uint64_t end, size_t size, size_t *spent);

/* The payload at `address`, or NULL. Sets that were shared may see changes to it. */
void *ranges_find(struct ranges *ranges, uint64_t address);

/* A copy, which costs nothing until either is changed. */
struct ranges *ranges_share(struct ranges *ranges);
void ranges_free(struct ranges *ranges);
