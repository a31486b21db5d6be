/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Charges each CPU's perf events to the cgroup that ran, and reads them only when that changes. */
#include "accountant/bpf/clocks.h"
#include "accountant/bpf/layout.h"

#define DEPTH_LIMIT 128 /* of cgroups with no slot; below that, the root is charged */

char licence[] SEC("license") = "Dual MIT/GPL";

/* The accountant sets each map's length, and the size of a row. */
#define MAP(name, kind, key_bytes, value_bytes, flags)                                             \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_##kind);                                                         \
        __uint(key_size, key_bytes);                                                               \
        __uint(value_size, value_bytes);                                                           \
        __uint(map_flags, flags);                                                                  \
    } name SEC(".maps")

MAP(events, PERF_EVENT_ARRAY, 4, 4, 0);
MAP(cpu_clocks, PERF_EVENT_ARRAY, 4, 4, 0); /* for clocks.h */
MAP(slots, HASH, 8, 4, 0);                  /* by cgroup id */
MAP(spare, QUEUE, 0, 4, 0);
MAP(notices, RINGBUF, 0, 0, 0);
MAP(rows, ARRAY, 4, 8, BPF_F_MMAPABLE);
MAP(meters, ARRAY, 4, sizeof(struct meter), BPF_F_MMAPABLE);
MAP(lost_notices, ARRAY, 4, 8, BPF_F_MMAPABLE);

const volatile struct constants constants = {};

#define add(to, amount) ((void)__sync_fetch_and_add(to, amount))
#define in_order() asm volatile("" ::: "memory")

/* NULL if this interrupts the program itself. */
static __always_inline struct meter *free_meter(void)
{
    const __u32 cpu = bpf_get_smp_processor_id();
    struct meter *meter = bpf_map_lookup_elem(&meters, &cpu);

    return meter && !meter->is_busy ? meter : 0;
}

static __always_inline void set_busy(struct meter *meter, int is_busy)
{
    in_order();
    meter->is_busy = is_busy;
    in_order();
}

/* A cgroup with no slot is charged to its nearest ancestor that has one. */
static __always_inline __u32 slot_of(__u64 id, struct cgroup *cgroup)
{
    if (!id)
        return IDLE_SLOT + bpf_get_smp_processor_id();
#pragma nounroll
    for (int depth = 0; depth < DEPTH_LIMIT; depth++) {
        const __u32 *slot = bpf_map_lookup_elem(&slots, &id);

        if (slot)
            return *slot;
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
        if (!cgroup)
            break;
        id = BPF_CORE_READ(cgroup, kn, id);
    }
    return ROOT_SLOT;
}

/* An event that is missing, or whose clock stands still, is being replaced: it has waited. */
static __always_inline void charge_cell(struct cell *cell, const struct bpf_perf_event_value *start,
                                        const struct bpf_perf_event_value *now, __u64 time)
{
    const __u64 enabled = now->enabled - start->enabled ?: time;
    const __s64 waited = (__s64)(enabled - (now->running - start->running));

    if (now->counter != start->counter)
        add(&cell->count, now->counter - start->counter);
    if (waited > 0)
        add(&cell->waited, waited);
    add(&cell->enabled, enabled);
}

/* Takes new readings, and may add what has been counted since the last to the open slot's row. */
static __always_inline void read_meter(struct meter *meter, int charges)
{
    const __u32 slot = meter->slot;
    struct row *row = bpf_map_lookup_elem(&rows, &slot);
    struct bpf_perf_event_value now;

    if (!row)
        return;

    const __u32 first = EVENT_KEY(constants, bpf_get_smp_processor_id(), meter->bank, 0);
    const __u64 time = bpf_ktime_get_ns() - meter->since;
    const __u64 perf_time = constants.lacks_clocks ? context_time(&cpu_clocks) : 0;
#pragma nounroll
    for (__u32 column = 0; column < COLUMN_LIMIT && column < constants.column_count; column++) {
        if (!(meter->columns >> column & 1))
            continue;
        if (constants.lacks_clocks
                ? read_with_clocks(&events, first + column, perf_time, &now)
                : bpf_perf_event_read_value(&events, first + column, &now, sizeof(now)))
            now = meter->start[column];
        if (charges)
            charge_cell(&row->cells[column], &meter->start[column], &now, time);
        meter->start[column] = now;
    }
    if (charges)
        add(&row->time, time ?: 1);
    meter->since += time;
}

/* Opens an interval for the cgroup. The open one goes on if it has the same slot and may. */
static __always_inline void hand_over(struct meter *meter, __u64 id, struct cgroup *cgroup,
                                      int must_close)
{
    const __u32 slot = slot_of(id, cgroup);

    if ((slot != meter->slot || must_close) && meter->is_on)
        read_meter(meter, 1);
    meter->cgroup = id;
    meter->slot = slot;
}

static __always_inline void *current_cgroup(__u64 *id)
{
    const struct task_struct *task = (void *)bpf_get_current_task();

    *id = BPF_CORE_READ(task, pid) ? bpf_get_current_cgroup_id() : 0;
    return BPF_CORE_READ(task, cgroups, dfl_cgrp);
}

static __always_inline void follow(struct meter *meter, __u64 id, struct cgroup *cgroup)
{
    if (id == meter->cgroup)
        return;
    set_busy(meter, 1);
    hand_over(meter, id, cgroup, 0);
    set_busy(meter, 0);
}

static __always_inline int follow_current(void)
{
    struct meter *meter = free_meter();
    __u64 id;

    if (meter && meter->is_on) {
        struct cgroup *cgroup = current_cgroup(&id);

        follow(meter, id, cgroup);
    }
    return 0;
}

SEC("tp_btf/sched_switch")
int on_switch(const __u64 *arguments)
{
    const struct task_struct *next = (void *)arguments[2];
    struct meter *meter = free_meter();

    if (meter && meter->is_on) {
        struct cgroup *cgroup = next->cgroups->dfl_cgrp;

        follow(meter, next->pid ? cgroup->kn->id : 0, cgroup);
    }
    return 0;
}

/* For a task that moves itself, as runtimes' children do. */
SEC("tp_btf/cgroup_attach_task")
int on_move(void *arguments)
{
    return follow_current();
}

/* A running task that someone else moves is found at its CPU's next tick. */
SEC("tp_btf/hrtimer_expire_entry")
int on_timer(void *arguments)
{
    return follow_current();
}

/* Never attached: the accountant runs it on a CPU of its choice. */
SEC("raw_tp")
int flush(const struct flush_request *request)
{
    struct meter *meter = free_meter();
    __u64 id;
    struct cgroup *cgroup = current_cgroup(&id);

    if (!meter)
        return FLUSH_BUSY;
    set_busy(meter, 1);
    hand_over(meter, id, cgroup, 1);
    if (request->changes_events) {
        meter->is_on = (__u32)request->is_on;
        meter->bank = (__u32)request->bank;
        meter->columns = request->columns;
        read_meter(meter, 0);
    }
    set_busy(meter, 0);
    return FLUSH_DONE;
}

static __always_inline int lose_notice(void)
{
    const __u32 only = 0;
    __u64 *lost = bpf_map_lookup_elem(&lost_notices, &only);

    if (lost)
        add(lost, 1);
    return 0;
}

/* It gets a slot at once, so that its first instant counts. The accountant may take that back. */
SEC("tp_btf/cgroup_mkdir")
int on_mkdir(const __u64 *arguments)
{
    const struct cgroup *cgroup = (void *)arguments[0];
    const __u64 id = cgroup->kn->id;
    __u32 slot = ROOT_SLOT;

    /* Version 1 hierarchies have the same ids. */
    if (cgroup->root->hierarchy_id)
        return 0;

    struct notice *notice = bpf_ringbuf_reserve(&notices, sizeof(*notice), 0);
    if (!notice)
        return lose_notice();
    if (!bpf_map_pop_elem(&spare, &slot))
        bpf_map_update_elem(&slots, &id, &slot, BPF_NOEXIST);
    notice->cgroup = id;
    notice->slot = slot;
    bpf_probe_read_kernel_str(notice->path, sizeof(notice->path), (const char *)arguments[1]);
    bpf_ringbuf_submit(notice, 0);
    return 0;
}

SEC("tp_btf/cgroup_rmdir")
int on_rmdir(const __u64 *arguments)
{
    const struct cgroup *cgroup = (void *)arguments[0];
    __u64 id = cgroup->kn->id;

    if (!cgroup->root->hierarchy_id && bpf_ringbuf_output(&notices, &id, sizeof(id), 0))
        lose_notice();
    return 0;
}
