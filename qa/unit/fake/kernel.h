/*
 * perf_event for two CPUs, and a clock, that move only when a test says so. It stands in for the
 * system calls under a group_opener, so the product's own opening, grouping and reading run above
 * it.
 *
 * A hardware event whose config is N counts N in each nanosecond that it is on a counter, and any
 * other event counts 1. Groups take turns as the kernel's do, once in each tick.
 */
#pragma once

#include "counters/counters.h"

#define KERNEL_CPUS 2
#define KERNEL_TICK (10 * MILLISECOND)
#define KERNEL_COUNTERS 4
#define KERNEL_UNKNOWN_CONFIG 0x99 /* opening it gives ENOENT */

extern struct kernel {
    unsigned pinned[KERNEL_CPUS]; /* counters that others have taken */
    bool offline[KERNEL_CPUS];
    uint64_t wake_time; /* that a read takes, if the last was on another CPU */
    unsigned wakes, awake_cpu;
    unsigned opens, reads; /* so far */
    unsigned open_now;
} kernel;

/* Fails if a descriptor is still open. */
void kernel_reset(void);

void kernel_tick(void);

/* Opens for the plan that **counters has. */
struct group_opener kernel_opener(struct counters **counters);

/* A machine with that PMU. It lasts until the program ends. */
const struct machine *kernel_machine(void);
