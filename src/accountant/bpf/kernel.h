/* All that the BPF program needs of the kernel's types. libbpf finds the offsets when it loads. */
#pragma once

#include <linux/types.h>

enum perf_event_state {
    PERF_EVENT_STATE_OFF = -1,
    PERF_EVENT_STATE_INACTIVE,
    PERF_EVENT_STATE_ACTIVE
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct kernfs_node {
    __u64 id;
};
struct cgroup_root {
    int hierarchy_id;
};
struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};
struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
    struct cgroup_root *root;
};
struct css_set {
    struct cgroup *dfl_cgrp;
};
struct task_struct {
    int pid;
    struct css_set *cgroups;
};

/* Only for clocks.h. */
typedef struct {
    __u64 whole;
} local64_t;
struct hw_perf_event {
    local64_t prev_count;
};
struct perf_event_context {
    __u64 timeoffset;
};
struct perf_event {
    struct perf_event *group_leader;
    enum perf_event_state state;
    __u64 total_time_enabled, total_time_running, tstamp;
    struct hw_perf_event hw;
    struct perf_event_context *ctx;
};
struct bpf_event_entry {
    struct perf_event *event;
};
struct bpf_array {
    void *ptrs[0];
};
#pragma clang attribute pop
