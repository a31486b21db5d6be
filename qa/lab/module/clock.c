// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The loads, which scale every rate. */
#include "labpmu.h"

#include <linux/module.h>
#include <linux/sched/clock.h>

static struct load {
    unsigned int percent;
    u64 since, work_before;
} loads[] = { [FIRST_LOAD] = { .percent = 100 }, [SECOND_LOAD] = { .percent = 0 } };
static DEFINE_SEQLOCK(load_lock);

static u64 work_at(const struct load *load, u64 now)
{
    return load->work_before +
           (now > load->since ? mul_u64_u32_div(now - load->since, load->percent, 100) : 0);
}

u64 work_clock(enum lab_load which, u64 now)
{
    unsigned int seq;
    u64 ns;

    do {
        seq = read_seqbegin(&load_lock);
        ns = work_at(&loads[which], now);
    } while (read_seqretry(&load_lock, seq));
    return ns;
}

static int set_load(const char *value, const struct kernel_param *kp)
{
    struct load *load = container_of(kp->arg, struct load, percent);
    unsigned long flags;
    unsigned int percent;
    u64 now;

    if (kstrtouint(value, 0, &percent))
        return -EINVAL;
    write_seqlock_irqsave(&load_lock, flags);
    now = local_clock();
    load->work_before = work_at(load, now);
    load->since = now;
    load->percent = percent;
    write_sequnlock_irqrestore(&load_lock, flags);
    return 0;
}

static const struct kernel_param_ops load_ops = { .set = set_load, .get = param_get_uint };
module_param_cb(load, &load_ops, &loads[FIRST_LOAD].percent, 0644);
MODULE_PARM_DESC(load, "percentage applied to every rate, changeable at run time");
module_param_cb(second_load, &load_ops, &loads[SECOND_LOAD].percent, 0644);
MODULE_PARM_DESC(second_load, "the same for the second rates, which are added");
