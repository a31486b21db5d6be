/* What the BPF program and the accountant share. */
#pragma once

#include "sources/cgroups/row.h"

#include <linux/bpf.h>

#define NOTICE_PATH_SIZE 1024 /* the kernel's tracepoint has no more */

/* Fixed before the program is loaded, so that the verifier knows how long a row is. */
struct constants {
    __u32 column_count;
    __u32 cpu_count;
    __u32 lacks_clocks; /* see clocks.h */
};

/* A CPU's open interval: whose it is, and the readings at its start. */
struct meter {
    __u64 cgroup; /* its id, or 0 for the idle task */
    __u32 slot;
    __u32 is_busy; /* the program is at work on it */
    __u32 is_on;
    __u32 bank;
    __u64 columns; /* a bit for each that this CPU should have */
    __u64 since;
    struct bpf_perf_event_value start[COLUMN_LIMIT];
} __attribute__((aligned(64)));

/* Each CPU has two banks of events, so that it changes from one set to the next in one step. */
#define EVENT_KEY(constants, cpu, bank, column)                                                    \
    (((cpu)*2 + (bank)) * (constants).column_count + (column))

/* The arguments of the program `flush`. */
struct flush_request {
    __u64 changes_events; /* the rest applies only then */
    __u64 is_on, bank, columns;
};

enum flush_result { FLUSH_DONE, FLUSH_BUSY };

/* Of a new cgroup; or, without the path, of one that has been removed. */
struct notice {
    __u64 cgroup;
    __u64 slot; /* ROOT_SLOT if none was spare */
    char path[NOTICE_PATH_SIZE];
};
