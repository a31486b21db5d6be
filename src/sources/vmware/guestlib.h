/* One sample of everything that VMware's GuestLib offers. */
#pragma once

#include "sources/vmware/worker.h"

enum statistic {
    /* Times, which only rise within a session. */
    STAT_ELAPSED,
    STAT_CPU_USED,
    STAT_CPU_STOLEN,
    STAT_HOST_CPU_USED,
    STAT_COUNTER_COUNT,

    STAT_CPU_LIMIT = STAT_COUNTER_COUNT,
    STAT_CPU_LIMITED,
    STAT_CPU_RESERVATION,
    STAT_CPU_SHARES,
    STAT_MEM_LIMIT,
    STAT_MEM_LIMITED,
    STAT_MEM_RESERVATION,
    STAT_MEM_SHARES,
    STAT_MEM_ACTIVE,
    STAT_MEM_MAPPED,
    STAT_MEM_USED,
    STAT_MEM_OVERHEAD,
    STAT_MEM_TARGET_SIZE,
    STAT_MEM_SHARED,
    STAT_MEM_SHARED_SAVED,
    STAT_MEM_BALLOONED,
    STAT_MEM_BALLOON_TARGET,
    STAT_MEM_BALLOON_MAX,
    STAT_MEM_SWAPPED,
    STAT_MEM_SWAP_TARGET,
    STAT_MEM_LL_SWAPPED,
    STAT_MEM_ZIPPED,
    STAT_MEM_ZIP_SAVED,
    STAT_HOST_CPU_SPEED,
    STAT_HOST_CPU_CORES,
    STAT_HOST_MEM_PHYSICAL,
    STAT_HOST_MEM_FREE,
    STAT_HOST_MEM_USED,
    STAT_HOST_MEM_SHARED,
    STAT_HOST_MEM_SWAPPED,
    STAT_HOST_MEM_MAPPED,
    STAT_HOST_MEM_UNMAPPED,
    STAT_COUNT,
};

struct guestlib_sample {
    struct outcome outcome;
    bool handle_opened; /* so this is VMware, whatever the outcome */
    uint64_t session;
    uint64_t values[STAT_COUNT]; /* in nanoseconds, bytes, hertz or plain numbers */
    bool offered[STAT_COUNT];
    char pool[513]; /* empty if it is not offered */
};

#define NOT_VMWARE "this is not a VMware guest"

/* Answers with a struct guestlib_sample. */
extern const struct job guestlib_job;
