/* Reading a counter with no system call, by the protocol that linux/perf_event.h describes. */
#pragma once

#include "perf/correction.h"

#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdbool.h>

/* The processor's instructions. They are parameters so that the arithmetic can be tested. */
struct instructions {
    uint64_t (*read_counter)(uint32_t index);
    uint64_t (*read_cycles)(void);
};

/* Nanoseconds since the kernel wrote the page. The offset is negative, so this must wrap. */
static inline uint64_t page_age(const volatile struct perf_event_mmap_page *page, uint64_t cycles)
{
    /* Arm's clock may be narrower than 64 bits. */
    if (page->cap_user_time_short)
        cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
    return page->time_offset +
           (uint64_t)((fixed_point)cycles * page->time_mult >> page->time_shift);
}

/* False if the counter is not on the processor now, or the kernel does not allow this. */
static inline bool page_read(const volatile struct perf_event_mmap_page *page,
                             struct instructions processor, bool with_clocks,
                             struct interval *reading)
{
    uint32_t sequence;

    do {
        sequence = page->lock;
        atomic_signal_fence(memory_order_seq_cst);

        const uint32_t index = page->index;
        if (!index || !page->cap_user_rdpmc || !page->cap_user_time)
            return false;

        /* The register is narrower than 64 bits, and counts up from a negative number. */
        const unsigned spare = 64U - page->pmc_width;
        const int64_t counted = (int64_t)(processor.read_counter(index - 1) << spare) >> spare;
        const uint64_t age = with_clocks ? page_age(page, processor.read_cycles()) : 0;
        *reading = (struct interval){ .count = (uint64_t)page->offset + (uint64_t)counted,
                                      .enabled = page->time_enabled + age,
                                      .running = page->time_running + age };
        atomic_signal_fence(memory_order_seq_cst);
    } while (page->lock != sequence);
    return true;
}
