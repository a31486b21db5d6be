/* An event that the application has asked for, as one thread can open it. All under the lock. */
#pragma once

#include "events/event.h"

#include <linux/perf_event.h>

#define LONGEST_PERIOD (UINT64_C(1) << 62)

struct choice {
    char *spec;
    struct event event; /* with no encodings if it cannot be opened at all */
    bool user_only;     /* the kernel's share was wanted, but is not allowed */
    GError *problem;    /* why some thread or all of them lack it, or NULL */
    uint64_t period;    /* if it is sampled */
};

/* A faulty SPEC gives a problem that is ERROR_INVALID. It may lend the lock meanwhile. */
void choice_init(struct choice *choice, const char *spec);
void choice_clear(struct choice *choice);

/* Records why perf_event_open or mmap failed, unless there is a problem already. */
void choice_blame(struct choice *choice, int cause);

const struct pmu *choice_pmu(const struct encoding *encoding);

/*
 * Opens an event of the calling thread, with what `attr` says besides. A leader (for which `leader`
 * is -1) starts disabled. Returns a descriptor for descriptor_close, or -1 with errno set:
 * ENOENT for a cache event that the PMU lacks.
 */
int choice_open(const struct encoding *encoding, struct perf_event_attr attr, int leader);
