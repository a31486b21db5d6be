/* A pointer chase: each load gives the next one's address, in an order that defeats prefetchers. */
#pragma once

#include "cli/calibrate_buffer.h"

#include <stdint.h>

struct chase_line {
    const volatile struct chase_line *next;
    char unused[LINE_BYTES - sizeof(void *)];
};

/* Links all the lines into one cycle. `count` is a power of two. */
void chase_link(struct chase_line *lines, size_t count);

/* Returns the line that it has reached. */
const volatile struct chase_line *chase_follow(const volatile struct chase_line *line,
                                               uint64_t steps);

/* Reads each line in order of address, so that whatever is prefetched is also used. */
void chase_sweep(const volatile struct chase_line *lines, size_t count);
