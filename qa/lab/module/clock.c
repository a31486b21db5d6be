// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The load, which scales every rate. */
#include "labpmu.h"

#include <linux/module.h>
#include <linux/sched/clock.h>

static unsigned int load = 100;
static u64 load_since, work_before;
static DEFINE_SEQLOCK(load_lock);

static u64 work_at(u64 now)
{
    return work_before + (now > load_since ? mul_u64_u32_div(now - load_since, load, 100) : 0);
}

u64 work_clock(u64 now)
{
    unsigned int seq;
    u64 ns;

    do {
        seq = read_seqbegin(&load_lock);
        ns = work_at(now);
    } while (read_seqretry(&load_lock, seq));
    return ns;
}

static int set_load(const char *value, const struct kernel_param *kp)
{
    unsigned long flags;
    unsigned int percent;
    u64 now;

    if (kstrtouint(value, 0, &percent))
        return -EINVAL;
    write_seqlock_irqsave(&load_lock, flags);
    now = local_clock();
    work_before = work_at(now);
    load_since = now;
    load = percent;
    write_sequnlock_irqrestore(&load_lock, flags);
    return 0;
}

static const struct kernel_param_ops load_ops = { .set = set_load, .get = param_get_uint };
module_param_cb(load, &load_ops, &load, 0644);
MODULE_PARM_DESC(load, "percentage applied to every rate, changeable at run time");
