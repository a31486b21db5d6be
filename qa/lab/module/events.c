// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Opening events, and what they count. */
#include "labpmu.h"

#include <linux/jhash.h>
#include <linux/kernel_stat.h>
#include <linux/sched/clock.h>

#define LEAST_HASHED_RATE 1000000
#define HASHED_RATES (1U << 26)

/* Where an event keeps these. Its first rate is in hw.config. */
#define second_rate(event) ((event)->hw.last_tag)
#define slots_before(event) ((event)->hw.extra_reg.config)

static unsigned int place_of(const struct lab_pmu *lab, struct perf_event *event)
{
    return lab->scope == CORE       ? smp_processor_id()
           : lab->scope == SOCKET   ? topology_physical_package_id(event->cpu)
           : lab->scope == NODE     ? cpu_to_node(event->cpu)
           : lab->scope == SIBLINGS ? event->cpu
                                    : 0;
}

static bool counts_whole_core(const struct perf_event *event)
{
    return event->attr.config & to_lab(event->pmu)->any_thread;
}

/* An any-thread event counts what its core's online threads do, which never run at one instant. */
static u64 for_all_threads(const struct perf_event *event, u64 count)
{
    unsigned int cpu, sum = 0;

    if (!counts_whole_core(event))
        return count;
    for_each_cpu(cpu, topology_sibling_cpumask(smp_processor_id())) sum += cpu + 1;
    return count * sum;
}

/* BPF reads a counter without perf's lock, and leaves its timestamp alone. */
static u64 instant_of(const struct perf_event *event)
{
    return raw_spin_is_locked(&event->ctx->lock) ? READ_ONCE(event->ctx->timestamp) : local_clock();
}

/*
 * The free-running counter: rate x (1 + CPU, socket or node number) x work time.
 * It is sampled at the instant perf charges to time_running, not at a fresh
 * clock reading, so the emulator's slowness does not show up as scaling error.
 */
static u64 counter_now(struct perf_event *event)
{
    struct lab_pmu *lab = to_lab(event->pmu);
    const unsigned int times = counts_whole_core(event) ? 1 : place_of(lab, event) + 1;
    const u64 now = instant_of(event);
    unsigned int cpu;
    u64 busy = 0;

    if (cpumask_empty(&lab->follows))
        return mul_u64_u64_shr(work_clock(FIRST_LOAD, now), event->hw.config * times, 32) +
               mul_u64_u64_shr(work_clock(SECOND_LOAD, now), second_rate(event) * times, 32);
    for_each_cpu_and(cpu, &lab->follows, domain_of(lab, event->cpu))
        busy += kcpustat_cpu(cpu).cpustat[CPUTIME_USER];
    return mul_u64_u64_shr(busy, event->hw.config, 32);
}

/* Intel gives a share as a fraction, of few bits, of the slots since the last read. */
static u64 rounded_share(struct perf_event *event, u64 count)
{
    const u64 whole = BIT(to_lab(event->pmu)->share_bits) - 1;
    u64 slots;

    if (!whole || !counters_is_share(event))
        return count;
    slots = counter_now(event->group_leader) - slots_before(event);
    slots_before(event) += slots;
    return slots ? div64_u64(slots * DIV64_U64_ROUND_CLOSEST(count * whole, slots), whole) : 0;
}

static void lab_read(struct perf_event *event)
{
    u64 before, now;

    if (event->hw.state & PERF_HES_STOPPED)
        return;
    if (event->hw.event_base) {
        local64_set(&event->count, event->hw.event_base);
        return;
    }
    do {
        before = local64_read(&event->hw.prev_count);
        now = counter_now(event);
        if (now <= before)
            return;
    } while (local64_cmpxchg(&event->hw.prev_count, before, now) != before);
    local64_add(rounded_share(event, for_all_threads(event, now - before)), &event->count);
}

static void lab_start(struct perf_event *event, int flags)
{
    local64_set(&event->hw.prev_count, counter_now(event));
    if (counters_is_share(event))
        slots_before(event) = counter_now(event->group_leader);
    event->hw.state = 0;
}

static void lab_stop(struct perf_event *event, int flags)
{
    lab_read(event);
    event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int lab_add(struct perf_event *event, int flags)
{
    if (!counters_take(event))
        return -EAGAIN;
    event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
    if (flags & PERF_EF_START)
        lab_start(event, flags);
    return 0;
}

static void lab_del(struct perf_event *event, int flags)
{
    lab_stop(event, flags);
    counters_release(event);
}

static u64 unlisted_rate(const struct lab_pmu *lab, u64 config, const struct perf_event_attr *attr)
{
    const u64 words[] = { config, attr->config1, attr->config2 };

    return lab->hashed ? LEAST_HASHED_RATE + jhash(words, sizeof(words), 0) % HASHED_RATES
                       : lab->default_rate;
}

static u64 rate_of(struct lab_pmu *lab, u64 config, const struct perf_event_attr *attr)
{
    const struct lab_code *code = description_find(lab, PERF_TYPE_RAW, config);

    return code && code->kind != NO_RATE ? code->value : unlisted_rate(lab, config, attr);
}

static u64 rate_of_parts(struct lab_pmu *lab, u64 config, const struct perf_event_attr *attr)
{
    const unsigned long parts = config & lab->parts_mask;
    unsigned int bit;
    u64 sum = 0;

    for_each_set_bit(bit, &parts, BITS_PER_LONG) sum +=
        rate_of(lab, (config & ~parts) | BIT_ULL(bit), attr);
    return parts ? sum : rate_of(lab, config, attr);
}

static unsigned int counted_percent(const struct lab_pmu *lab, const struct perf_event_attr *attr)
{
    if (!lab->user_percent)
        return 100;
    return (attr->exclude_user ? 0 : lab->user_percent) +
           (attr->exclude_kernel ? 0 : 100 - lab->user_percent);
}

/* Counts per nanosecond, in 32.32 fixed point, rounded to nearest. */
static u64 per_nanosecond(const struct perf_event *event, u64 rate)
{
    rate = mul_u64_u32_div(rate, counted_percent(to_lab(event->pmu), counters_filter(event)), 100);
    return (div_u64(rate, NSEC_PER_SEC) << 32) +
           DIV_ROUND_CLOSEST_ULL((rate % NSEC_PER_SEC) << 32, NSEC_PER_SEC);
}

static void set_rate(struct perf_event *event, const struct lab_code *code, u64 config)
{
    const u64 rate = code && code->kind != NO_RATE
                         ? code->value
                         : rate_of_parts(to_lab(event->pmu), config, &event->attr);

    event->hw.event_base = code && code->kind == GAUGE ? rate : 0;
    event->hw.config = per_nanosecond(event, rate);
    second_rate(event) = per_nanosecond(event, code ? code->second : 0);
}

static int move_to_owner(const struct lab_pmu *lab, struct perf_event *event)
{
    unsigned int cpu;

    if (event->cpu < 0 || is_sampling_event(event) ||
        lab->absent == topology_physical_package_id(event->cpu))
        return -EINVAL;
    cpu = cpumask_first_and(&lab->owners, domain_of(lab, event->cpu));
    if (cpu >= nr_cpu_ids)
        return -EINVAL;
    event->cpu = cpu;
    if (lab->scope == SOCKET)
        event->event_caps |= PERF_EV_CAP_READ_ACTIVE_PKG;
    return 0;
}

static int lab_event_init(struct perf_event *event)
{
    struct lab_pmu *lab = to_lab(event->pmu);
    u32 type = event->attr.type;
    u64 config = event->attr.config & ~lab->any_thread;
    const struct lab_code *code;
    int err;

    if (type == event->pmu->type)
        type = PERF_TYPE_RAW;
    else if (lab->scope != CORE || (type != PERF_TYPE_HARDWARE && type != PERF_TYPE_HW_CACHE))
        return -ENOENT;
    else if (lab->partial) /* the upper half has chosen the core type */
        config &= PERF_HW_EVENT_MASK;
    if (event->cpu >= 0 && !cpumask_test_cpu(event->cpu, &lab->reach))
        return lab->scope == CORE ? -ENOENT : -ENODEV;

    code = description_find(lab, type, config);
    if (code && code->kind == GENERIC) {
        type = PERF_TYPE_RAW;
        config = code->value;
        code = description_find(lab, type, config);
    }
    if (code && code->error)
        return code->error;
    if (type != PERF_TYPE_RAW && (!code || code->kind == NO_RATE))
        return -ENOENT;
    err = lab->scope == CORE ? 0 : move_to_owner(lab, event);
    err = err ?: counters_admit(event, config, code ? code->fixed : NO_FIXED);
    if (!err)
        set_rate(event, code, config);
    return err;
}

void events_set_callbacks(struct pmu *pmu)
{
    pmu->event_init = lab_event_init;
    pmu->add = lab_add;
    pmu->del = lab_del;
    pmu->start = lab_start;
    pmu->stop = lab_stop;
    pmu->read = lab_read;
}
