/* The memory that holds every thread's sums, and that the agent may read. All under the lock. */
#pragma once

#include "lib/names.h"
#include "lib/setup.h"

struct arena {
    struct layout *memory;
    int fd;             /* sealed; -1 if the memory cannot be shared */
    GPtrArray *regions; /* the struct hwperf_region of each of memory->names */
    GArray *numbers;    /* by a region's index, its number in rows as an unsigned, or 0 */
};

/* False if there is no memory. */
bool arena_init(struct arena *arena, const struct setup *setup);

/* A published row of zeroes, or NULL if the arena is full. */
struct row *arena_add_row(struct arena *arena, struct hwperf_region *region, uint64_t uncounted);

/* For the child of a fork, which must not add to its parent's sums. */
void arena_unmap(const struct arena *arena);
