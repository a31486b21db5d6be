/* The perf events behind sampling. They open disabled, and stamp records with CLOCK_MONOTONIC. */
#pragma once

#include "perf/open.h"
#include "sources/sampling/planning.h"

/* With the default buffer, a CPU stays within the kernel's default perf_event_mlock_kb. */
#define CHANGES_BUFFER (128 * KIB)

enum sampling_descriptor {
    SAMPLING_CHANGES, /* forks, exits, names and mappings; each record ends with its time */
    SAMPLING_SAMPLES,
    SAMPLING_COMPANION,
    SAMPLING_DESCRIPTORS,
};

/* Whether samples hold registers and a copy of the stack. */
bool sampling_unwinds(const struct sampling_plan *sampling);

/* Whether this kernel can say in which cgroup of version 2 a sample was taken. */
bool sampling_can_tell_cgroups(void);

/* What each sample holds. */
uint64_t sampling_sample_type(const struct sampling_plan *sampling);

/*
 * Opens as many of those as `cpu` needs, in that order: a process that is sampled on one CPU may
 * map its code on any. Returns how many, or a negative errno.
 */
int sampling_open(const struct plan *plan, unsigned cpu, int fds[SAMPLING_DESCRIPTORS]);

/* Whether SAMPLING_SAMPLES, once enabled, has got its place on the PMU. */
bool sampling_has_counter(int samples);

/* Whether the first `count` descriptors, once enabled, still work. They die with their CPU. */
bool sampling_is_alive(const int fds[SAMPLING_DESCRIPTORS], unsigned count);

/* Equal for two plans if a profiler does the same under both. */
GBytes *sampling_signature(const struct plan *plan);

/* 0 if `cpu` can be sampled, ENODEV if the plan does not sample it, or else an errno. */
int sampling_probe(const struct plan *plan, unsigned cpu);
