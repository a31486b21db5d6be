/* VMware's pseudo-counters: three clocks that the hypervisor offers through rdpmc. */
#pragma once

#include "sources/vmware/worker.h"

/* In the order of their selectors. */
enum pseudo_counter {
    PSEUDO_HOST_TSC,
    PSEUDO_REAL,     /* nanoseconds */
    PSEUDO_APPARENT, /* nanoseconds */
    PSEUDO_COUNT,
};

struct pseudo_sample {
    struct outcome outcome;
    uint64_t values[PSEUDO_COUNT];
    uint64_t taken; /* by clock_now */
};

/* Answers with a struct pseudo_sample. Only for an x86 guest of VMware. */
extern const struct job pseudo_job;

/*
 * Whether the clocks can have run from one sample to the other on one host. Without GuestLib,
 * nothing else shows a migration.
 */
bool pseudo_is_continuous(const struct pseudo_sample *before, const struct pseudo_sample *after);
