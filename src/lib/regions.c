/* Beginning and ending regions. Once a thread has met a region, this takes no lock. */
#include "lib/process.h"

#include <stdatomic.h>
#include <string.h>

#define DEPTH_LIMIT 65536
#define FIRST_DEPTH 16
#define BLOCK_LIMIT (((size_t)1 << 30) / sizeof(struct call_block))

#define HOT static inline __attribute__((always_inline))
#define COLD static __attribute__((cold, noinline))

THREAD_LOCAL struct thread *this_thread;

/* A signal handler must not see the stack half changed. */
static THREAD_LOCAL bool inside;

HOT void read_counters(struct thread *thread, uint64_t *reading)
{
    if (!thread->meter)
        return;
    thread->uncounted = meter_read(thread->meter, reading);
    for (size_t i = 1; i < thread->width; i++)
        reading[i] -= thread->discount[i];
}

HOT void read_clock(const struct thread *thread, uint64_t *reading)
{
    reading[0] = clock_now() - thread->discount[0];
}

/* What happens between these two, which hold the lock, is charged to no region. */
COLD void pause_regions(struct thread *thread)
{
    read_clock(thread, thread->paused_at);
    read_counters(thread, thread->paused_at);
    host_lock();
}

COLD void resume_regions(struct thread *thread)
{
    uint64_t now[WIDEST_READING] = { 0 };

    host_unlock();
    read_counters(thread, now);
    read_clock(thread, now);
    for (size_t i = 0; i < thread->width; i++)
        thread->discount[i] += now[i] - thread->paused_at[i];
}

/* Doubles an array until it has `wanted` items. The new ones are zeroes, and have faulted in. */
static bool enlarge(void **array, unsigned *count, unsigned wanted, size_t item_size)
{
    if (wanted <= *count)
        return true;

    const unsigned larger = MAX(1U << g_bit_storage(wanted - 1), FIRST_DEPTH);
    unsigned char *items = g_try_realloc_n(*array, larger, item_size);
    if (!items)
        return false;
    memset(items + *count * item_size, 0, (larger - *count) * item_size);
    *array = items;
    *count = larger;
    return true;
}

static struct row *add_row(struct thread *thread, struct hwperf_region *region)
{
    if (!enlarge((void **)&thread->slots, &thread->slot_count, region->index + 1,
                 sizeof(struct slot)))
        return NULL;

    struct slot *slot = &thread->slots[region->index];
    if (!slot->row)
        slot->row = arena_add_row(&this_process->arena, region, thread->uncounted);
    return slot->row;
}

COLD int make_room(struct thread *thread, struct hwperf_region *region)
{
    int status = HWPERF_OK;

    pause_regions(thread);
    if (thread->refused || thread->depth == DEPTH_LIMIT ||
        !enlarge((void **)&thread->stack, &thread->capacity, thread->depth + 1,
                 thread->frame_size)) {
        thread->refused++;
        status = complain(HWPERF_LIMIT, "regions are nested too deeply");
    } else if (!add_row(thread, region)) {
        status = complain(HWPERF_LIMIT, "no room for this thread's sums for another region");
    }
    this_process->refused_calls += status != HWPERF_OK;
    resume_regions(thread);
    return status;
}

/* Charges the samples so far to the region that was innermost, and later ones to the new one. */
static void follow_with_samples(struct thread *thread)
{
    const struct frame *top = thread->depth ? thread_frame(thread, thread->depth - 1) : NULL;
    uint32_t region = SAMPLED_OUTSIDE;

    if (top && top->kind == FRAME_COUNTED)
        region = (uint32_t)thread->slots[top->region->index].row->region;
    else if (top && top->kind == FRAME_WARM_UP)
        region = SAMPLED_WARM_UP;
    if (sampler_has_samples(thread->sampler)) {
        pause_regions(thread);
        sampler_drain_own(thread->sampler);
        resume_regions(thread);
    }
    sampler_charge_to(thread->sampler, region);
}

HOT bool is_warm_up(const struct thread *thread, struct hwperf_region *region)
{
    if (!thread->warmup)
        return false;
    if (thread->depth)
        return thread_frame(thread, thread->depth - 1)->kind == FRAME_WARM_UP;
    return shared_load(region->passes) < thread->warmup &&
           __atomic_fetch_add(&region->passes, 1, __ATOMIC_RELAXED) < thread->warmup;
}

HOT int begin(struct thread *thread, struct hwperf_region *region)
{
    if (G_UNLIKELY(thread->depth == thread->capacity || region->index >= thread->slot_count ||
                   !thread->slots[region->index].row)) {
        const int status = make_room(thread, region);

        if (status != HWPERF_OK)
            return status;
    }

    struct frame *frame = thread_frame(thread, thread->depth);
    frame->region = region;
    frame->kind = is_warm_up(thread, region) ? FRAME_WARM_UP : FRAME_COUNTED;
    thread->slots[region->index].open += frame->kind == FRAME_COUNTED;
    thread->depth++;
    if (thread->sampler)
        follow_with_samples(thread);
    frame->words[thread->width] = 0;
    if (thread->meter)
        memset(frame->words + thread->width, 0, thread->width * sizeof(uint64_t));
    read_counters(thread, frame->words);
    read_clock(thread, frame->words);
    return HWPERF_OK;
}

COLD void add_block(struct thread *thread)
{
    pause_regions(thread);
    thread->block =
        this_process->blocks->len < BLOCK_LIMIT ? g_try_new(struct call_block, 1) : NULL;
    if (thread->block) {
        memset(thread->block, 0, sizeof(*thread->block));
        g_ptr_array_add(this_process->blocks, thread->block);
    }
    thread->keep_calls = thread->block != NULL;
    this_process->calls_are_cut |= !thread->block;
    resume_regions(thread);
}

static void keep_call(struct thread *thread, const struct frame *frame, const uint64_t *now)
{
    const size_t size = call_size(thread->width);
    const uint64_t end = now[0] + thread->discount[0];

    if (!thread->block || thread->block->used + size > sizeof(thread->block->calls))
        add_block(thread);
    if (!thread->block)
        return;

    struct call *call = (void *)(thread->block->calls + thread->block->used);
    *call = (struct call){ (uint32_t)thread->slots[frame->region->index].row->region, thread->id,
                           end, thread->uncounted };
    for (size_t i = 0; i < thread->width; i++) {
        call->sums[i] = now[i] - frame->words[i];
        call->sums[thread->width + i] = call->sums[i] - frame->words[thread->width + i];
    }
    shared_store(thread->block->used, thread->block->used + size);
}

/* In recursion only the outermost call adds to the inclusive sums, which hold the others. */
HOT void add_call(struct thread *thread, const struct frame *frame, const uint64_t *now)
{
    const size_t width = thread->width;
    struct slot *slot = &thread->slots[frame->region->index];
    struct frame *outer = thread->depth ? thread_frame(thread, thread->depth - 1) : NULL;
    const bool outermost = --slot->open == 0;
    struct row *row = slot->row;

    for (size_t i = 0; i < width; i++) {
        const uint64_t change = now[i] - frame->words[i];

        if (outer)
            outer->words[width + i] += change;
        if (outermost)
            shared_store(row->sums[i], row->sums[i] + change);
        shared_store(row->sums[width + i], row->sums[width + i] + change - frame->words[width + i]);
    }
    shared_store(row->uncounted, row->uncounted | thread->uncounted);
    shared_store(row->calls, row->calls + 1);
}

HOT void end_innermost(struct thread *thread)
{
    uint64_t *now = thread->ended_at;

    read_clock(thread, now);
    read_counters(thread, now);

    const struct frame *frame = thread_frame(thread, --thread->depth);
    if (frame->kind == FRAME_COUNTED) {
        add_call(thread, frame, now);
        if (thread->keep_calls)
            keep_call(thread, frame, now);
    }
    if (thread->sampler)
        follow_with_samples(thread);
}

COLD int count_mismatch(struct thread *thread, struct hwperf_region *region)
{
    pause_regions(thread);
    struct row *row = add_row(thread, region);
    if (row)
        shared_store(row->mismatches, row->mismatches + 1);
    resume_regions(thread);
    return complain(HWPERF_MISMATCH, "that is not the innermost open region of this thread");
}

COLD int end_refused(struct thread *thread)
{
    thread->refused--;
    return complain(HWPERF_LIMIT, "regions are nested too deeply");
}

HOT struct hwperf_region *innermost(const struct thread *thread)
{
    return thread->depth ? thread_frame(thread, thread->depth - 1)->region : NULL;
}

HOT int end(struct thread *thread, struct hwperf_region *region)
{
    if (G_UNLIKELY(thread->refused))
        return end_refused(thread);
    if (G_UNLIKELY(region != innermost(thread)))
        return count_mismatch(thread, region);
    end_innermost(thread);
    return HWPERF_OK;
}

COLD int add_name(struct thread *thread, const char *name, struct hwperf_region **region)
{
    pause_regions(thread);
    const int status = names_add(name, region);
    this_process->refused_calls += status == HWPERF_LIMIT;
    resume_regions(thread);
    return status;
}

/* Most names are literals, so the address is a good guess. Only the text can confirm it. */
HOT int look_up(struct thread *thread, const char *name, struct hwperf_region **region)
{
    struct hwperf_region **recent =
        &thread->recent[((uintptr_t)name ^ (uintptr_t)name >> 6) % RECENT_NAMES];

    if (G_UNLIKELY(!name || !*recent || strcmp((*recent)->name, name) != 0))
        *recent = names_find(name);
    *region = *recent;
    return *region ? HWPERF_OK : add_name(thread, name, region);
}

/* Unless this fails, leave_library must follow. */
HOT int enter_library(void)
{
    if (G_UNLIKELY(inside || host_is_locked_here()))
        return complain_of_reentry();

    const int status = G_LIKELY(this_thread) ? HWPERF_OK : process_attach();
    inside = status == HWPERF_OK;
    atomic_signal_fence(memory_order_seq_cst);
    return status;
}

HOT int leave_library(int status)
{
    atomic_signal_fence(memory_order_seq_cst);
    inside = false;
    return status;
}

PUBLIC int hwperf_region_begin(const char *name)
{
    struct hwperf_region *region;
    const int status = enter_library();

    return status
               ?: leave_library(look_up(this_thread, name, &region) ?: begin(this_thread, region));
}

PUBLIC int hwperf_region_end(const char *name)
{
    int status = enter_library();

    if (status != HWPERF_OK)
        return status;

    struct hwperf_region *region = innermost(this_thread);
    if (G_UNLIKELY(!region || !name || strcmp(region->name, name) != 0))
        status = look_up(this_thread, name, &region);
    return leave_library(status ?: end(this_thread, region));
}

PUBLIC hwperf_region *hwperf_region_handle(const char *name)
{
    struct hwperf_region *region = NULL;

    /* This must not start the library, which hwperf_init may be about to do. */
    if (inside || host_is_locked_here()) {
        complain_of_reentry();
    } else if (this_thread) {
        enter_library();
        leave_library(look_up(this_thread, name, &region));
    } else {
        host_lock();
        names_add(name, &region);
        host_unlock();
    }
    return region;
}

static int complain_of_handle(void)
{
    return complain(HWPERF_INVALID, "the region's handle is NULL");
}

PUBLIC int hwperf_region_enter(hwperf_region *region)
{
    if (!region)
        return complain_of_handle();
    return enter_library() ?: leave_library(begin(this_thread, region));
}

PUBLIC int hwperf_region_leave(hwperf_region *region)
{
    if (!region)
        return complain_of_handle();
    return enter_library() ?: leave_library(end(this_thread, region));
}

void thread_unwind(void)
{
    struct thread *thread = this_thread;

    if (!thread || enter_library() != HWPERF_OK)
        return;
    thread->refused = 0;
    while (thread->depth) {
        if (thread_frame(thread, thread->depth - 1)->kind != FRAME_INHERITED)
            count_mismatch(thread, innermost(thread));
        end_innermost(thread);
    }
    leave_library(HWPERF_OK);
}
