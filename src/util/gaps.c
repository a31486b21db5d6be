#include "util/gaps.h"

/* One pass over many counters finds one outage many times, each a little later than the last. */
#define SAME_GAP_WITHIN (50 * MILLISECOND)

void gaps_add(struct gaps *gaps, uint64_t length, uint64_t end)
{
    const uint64_t start = end - MIN(length, end);

    for (; gaps; gaps = gaps->parent) {
        gaps->missed -= gaps->end - gaps->start;
        if (start > gaps->end + SAME_GAP_WITHIN) {
            gaps->missed += gaps->end - gaps->start;
            gaps->floor = gaps->end;
            gaps->start = start;
        }
        gaps->start = CLAMP(start, gaps->floor, gaps->start);
        gaps->end = MAX(gaps->end, end);
        gaps->missed += gaps->end - gaps->start;
    }
}
