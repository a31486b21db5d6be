/* Beginning and ending regions. Once a thread has met a region, this takes no lock. */
#include "lib/report.h"

#include <stdatomic.h>
#include <string.h>

#define BLOCK_SIZE ((size_t)256 << 10)
#define BLOCK_LIMIT (((size_t)1 << 30) / BLOCK_SIZE)

#define HOT static inline __attribute__((always_inline))
#define COLD static __attribute__((cold, noinline))

THREAD_LOCAL struct thread *this_thread;

/* A signal handler must not see the stack half changed. */
static THREAD_LOCAL bool inside;

/* Only this thread writes the word, but others may read it meanwhile. */
#define add_to(word, change) __atomic_store_n(&(word), (word) + (change), __ATOMIC_RELAXED)

HOT void read_counters(struct thread *thread, uint64_t *reading)
{
    thread->uncounted = meter_read(thread->meter, thread->discount, reading);
}

/* What happens between these two, which hold the lock, is charged to no region. */
COLD void pause_regions(struct thread *thread)
{
    thread->paused_at[0] = clock_now();
    if (thread->meter)
        read_counters(thread, thread->paused_at);
    host_lock();
}

COLD void resume_regions(struct thread *thread)
{
    uint64_t now[WIDEST_READING] = { 0 };

    host_unlock();
    if (thread->meter)
        read_counters(thread, now);
    now[0] = clock_now();
    for (size_t i = 0; i < thread->width; i++)
        thread->discount[i] += now[i] - thread->paused_at[i];
    thread->top->path->row->sums[thread->width] -= now[0] - thread->paused_at[0];
    for (const struct path *path = thread->top->deepest; path; path = path->parent)
        path->row->sums[0] -= now[0] - thread->paused_at[0];
}

/* Under the lock. */
static void count_refusal(void)
{
    if (!this_process->refused_calls++)
        report_refresh(this_process);
}

COLD int make_room(struct thread *thread, struct hwperf_region *region)
{
    int status = HWPERF_OK;

    pause_regions(thread);
    if (thread->refused || !thread_add_frame(thread)) {
        thread->refused++;
        status = complain(HWPERF_LIMIT, "regions are nested too deeply");
    } else if (!tree_grow(this_process, thread, region)) {
        status = complain(HWPERF_LIMIT, "no room for this thread's sums for another region");
    }
    if (status != HWPERF_OK)
        count_refusal();
    resume_regions(thread);
    return status;
}

/* Charges the samples so far to the region that was innermost, and later ones to that of `path`. */
static void follow_with_samples(struct thread *thread, const struct path *path)
{
    if (sampler_has_samples(thread->sampler)) {
        pause_regions(thread);
        sampler_drain_own(thread->sampler);
        resume_regions(thread);
    }
    sampler_charge_to(thread->sampler, path == &thread->warm_up ? SAMPLED_WARM_UP
                                       : path == &thread->root  ? SAMPLED_OUTSIDE
                                                                : path->record->region);
}

static bool is_warm_up(const struct thread *thread, struct hwperf_region *region)
{
    if (thread->top != thread->stack)
        return thread->top->path == &thread->warm_up;
    return shared_load(region->passes) < thread->warmup &&
           __atomic_fetch_add(&region->passes, 1, __ATOMIC_RELAXED) < thread->warmup;
}

/* Returns the path that gets the call. */
static struct path *begin_with_options(struct thread *thread, struct hwperf_region *region)
{
    struct path *path = is_warm_up(thread, region) ? &thread->warm_up : thread_path(thread, region);

    if (thread->sampler)
        follow_with_samples(thread, path);
    return path;
}

HOT int begin(struct thread *thread, struct hwperf_region *region)
{
    struct path *path = thread_path(thread, region);

    /* A region that has several callers usually meets them in turn. */
    if (G_UNLIKELY(path && path->parent != thread->top->deepest) && !path->open)
        path = thread->slots[region->index].path = path->next;
    if (G_UNLIKELY(!path || path->parent != thread->top->deepest || thread->top == thread->last)) {
        const int status = thread->top != thread->last && tree_select(thread, region)
                               ? HWPERF_OK
                               : make_room(thread, region);

        if (status != HWPERF_OK)
            return status;
        path = thread_path(thread, region);
    }
    if (G_UNLIKELY(thread->has_options))
        path = begin_with_options(thread, region);

    const struct frame *outer = thread->top;
    struct frame *frame = thread->top = frame_above(thread, outer);
    *frame = (struct frame){ region, path, path };
    if (thread->meter) {
        memset(frame->words + thread->width, 0, thread->width * sizeof(uint64_t));
        read_counters(thread, frame->words);
    }

    const uint64_t now = clock_now();
    const size_t width = thread->width;
    uint64_t *times = path->row->sums;
    frame->words[0] = now - thread->discount[0];
    outer->path->row->sums[width] += now;
    times[width] -= now;
    if (G_UNLIKELY(path->open++)) {
        frame->deepest = outer->deepest;
    } else {
        times[0] -= now;
        __atomic_store_n(&path->record->changed_at, -(int64_t)now, __ATOMIC_RELAXED);
    }
    return HWPERF_OK;
}

COLD void add_block(struct thread *thread)
{
    pause_regions(thread);
    thread->block = this_process->block_count < BLOCK_LIMIT
                        ? journal_add(&this_process->journal, RECORD_CALLS, BLOCK_SIZE, NULL, 0)
                        : NULL;
    thread->keep_calls = thread->block != NULL;
    this_process->block_count += thread->keep_calls;
    this_process->calls_are_cut |= !thread->keep_calls;
    report_refresh(this_process);
    resume_regions(thread);
}

/* Of the frame that has just ended. */
static void keep_call(struct thread *thread, const struct frame *frame, uint64_t end)
{
    const size_t width = thread->width;
    const size_t size = sizeof(struct call) + EXTENT_COUNT * width * sizeof(uint64_t);

    thread->ended_at[0] = end - thread->discount[0];
    if (!thread->block || sizeof(*thread->block) + thread->block->used + size > BLOCK_SIZE)
        add_block(thread);
    if (!thread->block)
        return;

    struct call *call = (void *)(thread->block->calls + thread->block->used);
    *call = (struct call){ frame->path->record->region, thread->id, end, thread->uncounted };
    for (size_t i = 0; i < width; i++) {
        call->sums[i] = thread->ended_at[i] - frame->words[i];
        call->sums[width + i] = call->sums[i] - (i ? frame->words[width + i] : frame->nested_time);
    }
    shared_store(thread->block->used, thread->block->used + size);
}

static bool is_counted(const struct thread *thread, const struct frame *frame)
{
    return frame->path != &thread->root && frame->path != &thread->warm_up;
}

static __attribute__((noinline)) void end_with_options(struct thread *thread, uint64_t end)
{
    const struct frame *ended = frame_above(thread, thread->top);

    if (thread->keep_calls && is_counted(thread, ended))
        keep_call(thread, ended, end);
    if (thread->sampler)
        follow_with_samples(thread, thread->top->path);
}

/* In recursion only the outermost call adds to the inclusive sums, which hold the others. */
static __attribute__((noinline)) void add_events(struct thread *thread, const struct frame *frame)
{
    read_counters(thread, thread->ended_at);

    const size_t width = thread->width;
    const bool is_outermost = frame->path->open == 1;
    struct path_record *record = frame->path->record;
    struct row *row = frame->path->row;
    uint64_t *outers_nested = frame_below(thread, frame)->words + width;
    for (size_t i = 1; i < width; i++) {
        const uint64_t change = thread->ended_at[i] - frame->words[i];

        /* Many words stand still, such as the time missed. */
        if (!change)
            continue;

        const uint64_t own = change - frame->words[width + i];
        outers_nested[i] += change;
        add_to(record->sums[width + i], own);
        row->sums[width + i] += own;
        if (G_LIKELY(is_outermost)) {
            add_to(record->sums[i], change);
            row->sums[i] += change;
        }
    }
    if (G_UNLIKELY(thread->uncounted)) {
        shared_store(record->uncounted, record->uncounted | thread->uncounted);
        row->uncounted |= thread->uncounted;
    }
}

HOT void end_innermost(struct thread *thread)
{
    const uint64_t now = clock_now();
    const struct frame *frame = thread->top;

    if (thread->meter)
        add_events(thread, frame);

    struct frame *outer = thread->top = frame_below(thread, frame);
    struct path *path = frame->path;
    struct path_record *record = path->record;
    struct row *row = path->row;
    const size_t width = thread->width;
    const uint64_t time = now - thread->discount[0] - frame->words[0];
    outer->nested_time += time;
    add_to(record->sums[width], time - frame->nested_time);
    row->sums[width] += now;
    outer->path->row->sums[width] -= now;
    if (G_LIKELY(!--path->open)) {
        __atomic_store_n(&record->changed_at, (int64_t)now, __ATOMIC_RELAXED);
        add_to(record->sums[0], time);
        row->sums[0] += now;
    }
    add_to(record->calls, 1);
    shared_store(row->calls, row->calls + 1);
    if (G_UNLIKELY(thread->has_options))
        end_with_options(thread, now);
}

COLD int count_mismatch(struct thread *thread, struct hwperf_region *region)
{
    pause_regions(thread);
    tree_count_mismatch(this_process, thread, region);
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
    return thread->top->region;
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
    if (status == HWPERF_LIMIT)
        count_refusal();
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

/* With a status that the compiler can see is not HWPERF_OK. */
HOT int refuse_reentry(void)
{
    complain_of_reentry();
    return HWPERF_BUSY;
}

/* Unless this fails, leave_library must follow. */
HOT int enter_library(void)
{
    if (G_UNLIKELY(inside || host_is_locked_here()))
        return refuse_reentry();
    if (G_UNLIKELY(!this_thread) && !process_attach())
        return HWPERF_LIMIT;
    inside = true;
    atomic_signal_fence(memory_order_seq_cst);
    return HWPERF_OK;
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
    while (thread->top != thread->stack) {
        if (thread->top->path != &thread->root)
            count_mismatch(thread, innermost(thread));
        end_innermost(thread);
    }
    leave_library(HWPERF_OK);
}
