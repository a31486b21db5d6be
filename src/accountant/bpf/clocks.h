/*
 * Some Linux 6.12 releases, such as 6.12.122, have lost bpf_perf_event_read_value. The older helper
 * gives only the count, so this works out the two clocks as the kernel's __perf_update_times does.
 */
#pragma once

#include "accountant/bpf/kernel.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include <bpf/bpf_core_read.h>

#define LAST_ERRNO 4095

/* Reads the count of a map's event, and returns the event; or NULL. */
static __always_inline const struct perf_event *read_count(void *map, __u32 key, __u64 *count)
{
    const struct bpf_array *array = 0;
    const struct bpf_event_entry *entry = 0;

    *count = bpf_perf_event_read(map, key);
    if (*count >= (__u64)-LAST_ERRNO)
        return 0;
    /* The verifier allows arithmetic only on a copy of a map's address. */
    bpf_probe_read_kernel(&array, sizeof(array), &map);
    bpf_probe_read_kernel(&entry, sizeof(entry),
                          (void *const *)__builtin_preserve_access_index(&array->ptrs) + key);
    return BPF_CORE_READ(entry, event);
}

/* The time by which this CPU's events go, or 0. Reading cpu-clock leaves perf's own clock in it. */
static __always_inline __u64 context_time(void *cpu_clocks)
{
    __u64 time = 0;
    const struct perf_event *clock = read_count(cpu_clocks, bpf_get_smp_processor_id(), &time);

    if (!clock || bpf_core_read(&time, sizeof(time), &clock->hw.prev_count))
        return 0;
    return time + BPF_CORE_READ(clock, ctx, timeoffset);
}

/* As bpf_perf_event_read_value, at that context_time. */
static __always_inline long read_with_clocks(void *map, __u32 key, __u64 time,
                                             struct bpf_perf_event_value *value)
{
    const struct perf_event *event = read_count(map, key, &value->counter);

    if (!event || !time)
        return -1;

    const __s64 since_change = (__s64)(time - BPF_CORE_READ(event, tstamp));
    const int state = BPF_CORE_READ(event, state);
    value->enabled = BPF_CORE_READ(event, total_time_enabled);
    value->running = BPF_CORE_READ(event, total_time_running);
    if (since_change < 0 || (int)BPF_CORE_READ(event, group_leader, state) <= PERF_EVENT_STATE_OFF)
        return 0;
    value->enabled += state >= PERF_EVENT_STATE_INACTIVE ? since_change : 0;
    value->running += state >= PERF_EVENT_STATE_ACTIVE ? since_change : 0;
    return 0;
}
