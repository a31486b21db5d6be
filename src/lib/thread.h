/* One thread's open regions, and its rows. When it ends, a later thread takes over the rows. */
#pragma once

#include "lib/host.h"
#include "lib/meter.h"
#include "lib/names.h"
#include "lib/sampler.h"
#include "util/clock.h"

#define WIDEST_READING (1 + LAYOUT_EVENT_LIMIT * EVENT_WORDS)
#define RECENT_NAMES 64

/* A node of the thread's call tree. A call of a region that is open already joins that one's. */
struct path {
    struct path_record *record;
    struct row *row; /* the region's, for the agent */
    struct path *parent;
    struct path *next; /* in a ring of the region's paths */
    unsigned open;     /* frames; more than one is recursion */
    unsigned number;   /* in the journal */
};

struct frame {
    struct hwperf_region *region;
    struct path *path;    /* which gets the call */
    struct path *deepest; /* the parent of the regions that begin in it */
    uint64_t nested_time;
    uint64_t words[]; /* the reading at its start, then the events of the calls nested in it */
};

struct slot {
    struct path *path; /* the open one, or the last to be used; NULL if it has none */
    struct row *row;
    struct path *unplaced; /* for all further callers, once there is no room for more paths */
    unsigned path_count;
};

struct thread {
    size_t width; /* of a reading */
    size_t frame_size;
    struct frame *top;
    struct frame *last;  /* that there is room for */
    struct frame *stack; /* its first frame has no region, and never ends */
    unsigned refused;    /* begins past the deepest frame that have not been ended */
    unsigned slot_count;
    struct slot *slots; /* by a region's index */
    uint32_t id;
    uint32_t tree_id; /* of the thread that its paths are shown under */
    uint64_t warmup;
    bool keep_calls;
    bool has_options;        /* one of those two, or a sampler */
    struct meter *meter;     /* NULL for time only */
    struct sampler *sampler; /* or NULL */
    struct calls_record *block;
    uint64_t uncounted;
    /* Paths whose sums go nowhere. The root also gets the calls that were open at a fork. */
    struct path root;
    struct path warm_up;
    struct hwperf_region *recent[RECENT_NAMES]; /* by the address of the name */
    uint64_t discount[WIDEST_READING];          /* the library's own slow work so far */
    uint64_t paused_at[WIDEST_READING];
    uint64_t ended_at[WIDEST_READING];
};

/* NULL until the thread's first call, and again after fork. */
extern THREAD_LOCAL struct thread *this_thread;

static inline struct frame *frame_above(const struct thread *thread, const struct frame *frame)
{
    return (struct frame *)(void *)((char *)frame + thread->frame_size);
}

static inline struct frame *frame_below(const struct thread *thread, const struct frame *frame)
{
    return (struct frame *)(void *)((char *)frame - thread->frame_size);
}

static inline struct path *thread_path(const struct thread *thread,
                                       const struct hwperf_region *region)
{
    return region->index < thread->slot_count ? thread->slots[region->index].path : NULL;
}

/* These need the lock. Those that can fail do so at a limit, or for want of memory. */
struct thread *thread_new(const struct setup *setup);
bool thread_add_frame(struct thread *thread);
bool thread_add_slots(struct thread *thread, unsigned wanted);

/* Opens the frames that `from` had open before a fork. Those calls are the parent's. */
void thread_inherit(struct thread *thread, const struct thread *from);

/* Ends the calling thread's open regions, each as a mismatch, unless it is inside the library. */
void thread_unwind(void);
