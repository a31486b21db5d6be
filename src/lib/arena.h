/* The copy of every thread's sums that the agent may read. All under the lock. */
#pragma once

#include "lib/setup.h"

struct arena {
    struct layout *memory;
    int fd; /* sealed; -1 if the memory cannot be shared */
};

/* False if there is no memory. */
bool arena_init(struct arena *arena, const struct setup *setup);

/* Each region once. They are numbered from 1. */
void arena_add_name(struct arena *arena, const char *name);

/* A published row of zeroes, or NULL if the arena is full. */
struct row *arena_add_row(struct arena *arena, unsigned region, uint64_t uncounted);

/* For the child of a fork, which must not add to its parent's sums. */
void arena_unmap(const struct arena *arena);
