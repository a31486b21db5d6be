/* Each thread's call tree: where the sums of a region go, given its callers. */
#pragma once

#include "lib/thread.h"

/* What the threads' trees share. */
struct tree {
    GPtrArray *regions; /* by a region's index; NULL for one that this process has not used */
    unsigned region_count;
    unsigned path_count;
    bool merges_threads;
};

struct process;

/* Makes the region's path under the innermost open one its slot's, if there is one. No lock. */
bool tree_select(struct thread *thread, const struct hwperf_region *region);

/* The rest needs the lock. The same for one that may be new. False if there is no room. */
bool tree_grow(struct process *process, struct thread *thread, const struct hwperf_region *region);

/* For a thread that takes over from one that has ended. It gets its own tree while there is room.
 */
void tree_hand_over(struct process *process, struct thread *thread);

void tree_count_mismatch(struct process *process, struct thread *thread,
                         const struct hwperf_region *region);

/* Of all threads' ended calls. The caller frees it. */
struct path_record *tree_sum(const struct process *process, const struct hwperf_region *region);
