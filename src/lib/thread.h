/* One thread's open regions, and its rows. When it ends, a later thread takes over the rows. */
#pragma once

#include "lib/host.h"
#include "lib/meter.h"
#include "lib/names.h"
#include "lib/sampler.h"
#include "util/clock.h"

#define WIDEST_READING (1 + LAYOUT_EVENT_LIMIT * EVENT_WORDS)
#define RECENT_NAMES 64

enum frame_kind {
    FRAME_COUNTED,
    FRAME_WARM_UP,
    FRAME_INHERITED, /* it was open at fork, so the call is the parent's */
};

struct frame {
    struct hwperf_region *region;
    enum frame_kind kind;
    uint64_t words[]; /* the reading at its start, then the sum of the calls nested in it */
};

struct slot {
    struct row *row;
    unsigned open; /* counted frames; more than one is recursion */
};

struct call {
    uint32_t region; /* its number in rows */
    uint32_t thread; /* the kernel's id */
    uint64_t end;    /* on the monotonic clock */
    uint64_t uncounted;
    uint64_t sums[]; /* a reading for each enum extent */
};

/* Kept calls. Only its thread appends. */
struct call_block {
    size_t used; /* bytes; stored after the call */
    _Alignas(struct call) unsigned char calls[256 << 10];
};

struct thread {
    size_t width; /* of a reading */
    size_t frame_size;
    unsigned char *stack;
    unsigned depth;
    unsigned capacity;
    unsigned refused;   /* begins past the deepest frame that have not been ended */
    struct slot *slots; /* by a region's index; it changes under the lock */
    unsigned slot_count;
    uint32_t id;
    uint64_t warmup;
    bool keep_calls;
    struct meter *meter;     /* NULL for time only */
    struct sampler *sampler; /* or NULL */
    struct call_block *block;
    uint64_t uncounted;
    struct hwperf_region *recent[RECENT_NAMES]; /* by the address of the name */
    uint64_t discount[WIDEST_READING];          /* the library's own slow work so far */
    uint64_t paused_at[WIDEST_READING];
    uint64_t ended_at[WIDEST_READING];
};

/* NULL until the thread's first call, and again after fork. */
extern THREAD_LOCAL struct thread *this_thread;

static inline struct frame *thread_frame(const struct thread *thread, unsigned level)
{
    return (struct frame *)(void *)(thread->stack + level * thread->frame_size);
}

static inline size_t call_size(size_t width)
{
    return sizeof(struct call) + EXTENT_COUNT * width * sizeof(uint64_t);
}

/* Ends the calling thread's open regions, each as a mismatch, unless it is inside the library. */
void thread_unwind(void);
