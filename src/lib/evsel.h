/* An event that the application has asked for, as one thread can open it. All under the lock. */
#pragma once

#include "perf/open.h"
#include "perf/resolver.h"
#include "perf/ring.h"

#define LONGEST_PERIOD (UINT64_C(1) << 62)

struct evsel {
    char *spec;
    struct event event; /* with no encodings if it cannot be opened at all */
    bool user_only;     /* the kernel's share was wanted, but is not allowed */
    GError *problem;    /* why some thread or all of them lack it, or NULL */
    uint64_t period;    /* if it is sampled */
};

/* For evsel_init with any of the SPECs in these texts, which may be NULL. Free it after that. */
struct resolver *evsel_resolver(const char *specs, const char *more_specs);

/* A faulty SPEC gives a problem that is ERROR_INVALID. It may lend the lock meanwhile. */
void evsel_init(struct evsel *evsel, const char *spec, struct resolver *resolver);
void evsel_clear(struct evsel *evsel);

/* Records why perf_event_open or mmap failed, unless there is a problem already. */
void evsel_blame(struct evsel *evsel, int cause);

/* This machine's PMUs, and the one of them that an encoding is for. */
const struct pmus *evsel_pmus(void);
const struct pmu *evsel_pmu(const struct encoding *encoding);

/*
 * Opens an event of the calling thread, with what `attr` says besides. A leader starts disabled.
 * Returns a descriptor for descriptor_close, or a negative errno.
 */
int evsel_open(const struct encoding *encoding, struct perf_event_attr attr, int leader);

/* The same for a leader that samples into `size` bytes. If it fails, it blames and returns -1. */
int evsel_open_ring(struct evsel *evsel, const struct encoding *encoding,
                    struct perf_event_attr attr, struct ring *ring, size_t size);
