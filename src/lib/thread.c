#include "lib/thread.h"

#include <string.h>

#define DEPTH_LIMIT 65536
#define FIRST_COUNT 16

struct thread *thread_new(const struct setup *setup)
{
    struct thread *thread = g_new0(struct thread, 1);

    thread->width = reading_offset(setup->counted_count);
    thread->frame_size = sizeof(struct frame) + sums_size(setup->counted_count);
    thread->warmup = setup->warmup;
    thread->keep_calls = setup->keep_calls;
    thread->has_options = setup->warmup || setup->keep_calls || setup->sampled_count;
    thread->root = thread->warm_up = (struct path){
        .record = g_malloc0(sizeof(struct path_record) + sums_size(setup->counted_count)),
        .row = g_malloc0(row_size(setup->counted_count)),
        .open = 1,
    };
    thread->stack = thread->top = thread->last = g_malloc0(thread->frame_size);
    thread->stack->path = thread->stack->deepest = &thread->root;
    return thread;
}

/* The new items are zeroes, and have faulted in. */
static void *enlarge(void *array, size_t count, size_t larger, size_t item_size)
{
    unsigned char *items = g_try_realloc_n(array, larger, item_size);

    if (items)
        memset(items + count * item_size, 0, (larger - count) * item_size);
    return items;
}

bool thread_add_frame(struct thread *thread)
{
    if (thread->top != thread->last)
        return true;

    const size_t depth = (size_t)((char *)thread->top - (char *)thread->stack) / thread->frame_size;
    const size_t deepest = MAX(2 * depth, FIRST_COUNT);
    char *stack = depth < DEPTH_LIMIT
                      ? enlarge(thread->stack, depth + 1, deepest + 1, thread->frame_size)
                      : NULL;
    if (!stack)
        return false;
    thread->stack = (void *)stack;
    thread->top = (void *)(stack + depth * thread->frame_size);
    thread->last = (void *)(stack + deepest * thread->frame_size);
    return true;
}

bool thread_add_slots(struct thread *thread, unsigned wanted)
{
    if (wanted <= thread->slot_count)
        return true;

    const unsigned larger = MAX(1U << g_bit_storage(wanted - 1), FIRST_COUNT);
    struct slot *slots = enlarge(thread->slots, thread->slot_count, larger, sizeof(*slots));
    if (!slots)
        return false;
    thread->slots = slots;
    thread->slot_count = larger;
    return true;
}

void thread_inherit(struct thread *thread, const struct thread *from)
{
    thread->refused = from->refused;
    for (const struct frame *frame = from->stack; frame != from->top;) {
        frame = frame_above(from, frame);
        if (!thread_add_frame(thread)) {
            thread->refused++;
            continue;
        }
        thread->top = frame_above(thread, thread->top);
        *thread->top = (struct frame){ frame->region, &thread->root, &thread->root };
        thread->root.open++;
    }
}
