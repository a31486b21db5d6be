#include "cli/calibrate_chase.h"

#include "cli/calibrate_loops.h"

void chase_link(struct chase_line *lines, size_t count)
{
    /* Unlike a shuffle, this writes the lines in order, which takes a fraction of the time. */
    for (size_t i = 0; i < count; i++)
        lines[i].next = &lines[(i * FULL_PERIOD_MULTIPLIER + FULL_PERIOD_INCREMENT) & (count - 1)];
}

const volatile struct chase_line *chase_follow(const volatile struct chase_line *line,
                                               uint64_t steps)
{
    while (steps--)
        line = line->next;
    return line;
}

void chase_sweep(const volatile struct chase_line *lines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        (void)lines[i].next;
}
