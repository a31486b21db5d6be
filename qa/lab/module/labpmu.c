// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * labpmu: PMU drivers whose counters advance at known rates.
 *
 * Only the "hardware" is invented.  Scheduling, multiplexing, groups, time
 * accounting, permissions and hotplug are the kernel's own perf_event core.
 * For throw-away virtual machines only.  See docs/testing.md for the file format.
 */
#define pr_fmt(fmt) "labpmu: " fmt

#include <linux/cpuhotplug.h>
#include <linux/dmi.h>
#include <linux/kernel_read_file.h>
#include <linux/kernel_stat.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#define MAX_FILES 96
#define MAX_RATES 64

struct lab_rate {
    u32 type; /* HARDWARE, HW_CACHE, or RAW for the PMU's own codes */
    u64 config;
    u64 per_second;
    bool gauge; /* it holds that number instead of counting */
};

enum lab_scope { CORE, SOCKET, NODE, MACHINE };
static const char *const scopes[] = { "core", "socket", "node", "machine" };

struct lab_dir {
    struct attribute_group group;
    struct attribute *attrs[MAX_FILES + 2];
    struct dev_ext_attribute files[MAX_FILES];
    unsigned int n;
};

struct lab_pmu {
    struct pmu pmu;
    struct list_head link;
    char name[48];
    enum lab_scope scope;
    bool registered, partial, no_groups, any_group;
    int absent;             /* the socket that lacks this box, or -1 */
    struct cpumask reach;   /* the CPUs that it exists on */
    struct cpumask owners;  /* for uncore, one online CPU of each domain */
    struct cpumask follows; /* if any, it counts only these CPUs' time in user mode */
    unsigned int counters, nrates;
    u64 default_rate;
    struct lab_rate rates[MAX_RATES];
    unsigned int __percpu *busy; /* counters in use, by owning CPU */
    struct lab_dir format, events, interface;
    const struct attribute_group *groups[5];
};

static LIST_HEAD(pmus);
static int hotplug_state;
static char *text; /* the description; sysfs strings point into it */

static char *platform;
module_param(platform, charp, 0444);
MODULE_PARM_DESC(platform, "path of the platform description");

/* The work clock runs at "load" percent of perf's own clock. */
static unsigned int load = 100;
static u64 load_since, work_before;
static DEFINE_SEQLOCK(load_lock);

static u64 work_at(u64 now)
{
    return work_before + (now > load_since ? mul_u64_u32_div(now - load_since, load, 100) : 0);
}

static u64 work_clock(u64 now)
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

static struct lab_pmu *to_lab(struct pmu *pmu)
{
    return container_of(pmu, struct lab_pmu, pmu);
}

static const struct cpumask *domain_of(const struct lab_pmu *lab, unsigned int cpu)
{
    return lab->scope == SOCKET ? topology_core_cpumask(cpu)
           : lab->scope == NODE ? cpumask_of_node(cpu_to_node(cpu))
                                : cpu_online_mask;
}

static unsigned int place_of(const struct lab_pmu *lab, struct perf_event *event)
{
    return lab->scope == CORE     ? smp_processor_id()
           : lab->scope == SOCKET ? topology_physical_package_id(event->cpu)
           : lab->scope == NODE   ? cpu_to_node(event->cpu)
                                  : 0;
}

/*
 * The free-running counter: rate x (1 + CPU, socket or node number) x work time.
 * It is sampled at the instant perf charges to time_running, not at a fresh
 * clock reading, so the emulator's slowness does not show up as scaling error.
 */
static u64 counter_now(struct perf_event *event)
{
    struct lab_pmu *lab = to_lab(event->pmu);
    unsigned int cpu;
    u64 busy = 0;

    if (cpumask_empty(&lab->follows))
        return mul_u64_u64_shr(work_clock(READ_ONCE(event->ctx->timestamp)),
                               event->hw.config * (place_of(lab, event) + 1), 32);
    for_each_cpu_and(cpu, &lab->follows, domain_of(lab, event->cpu))
        busy += kcpustat_cpu(cpu).cpustat[CPUTIME_USER];
    return mul_u64_u64_shr(busy, event->hw.config, 32);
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
    local64_add(now - before, &event->count);
}

static void lab_start(struct perf_event *event, int flags)
{
    local64_set(&event->hw.prev_count, counter_now(event));
    event->hw.state = 0;
}

static void lab_stop(struct perf_event *event, int flags)
{
    lab_read(event);
    event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int lab_add(struct perf_event *event, int flags)
{
    struct lab_pmu *lab = to_lab(event->pmu);

    if (this_cpu_read(*lab->busy) >= lab->counters)
        return -EAGAIN;
    this_cpu_inc(*lab->busy);
    event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
    if (flags & PERF_EF_START)
        lab_start(event, flags);
    return 0;
}

static void lab_del(struct perf_event *event, int flags)
{
    lab_stop(event, flags);
    this_cpu_dec(*to_lab(event->pmu)->busy);
}

/* Like the x86 drivers, refuse at open time a group that can never fit. */
static int check_group(struct lab_pmu *lab, struct perf_event *event)
{
    struct perf_event *leader = event->group_leader, *sibling;
    unsigned int n = 1;

    if (leader == event || lab->any_group)
        return 0;
    if (lab->no_groups)
        return -EINVAL;
    n += leader->pmu == event->pmu;
    for_each_sibling_event(sibling, leader)
        n += sibling->pmu == event->pmu;
    return n > lab->counters ? -EINVAL : 0;
}

static int lab_event_init(struct perf_event *event)
{
    struct lab_pmu *lab = to_lab(event->pmu);
    u32 type = event->attr.type;
    u64 config = event->attr.config;
    unsigned int i, cpu;
    u64 rate;

    if (type == event->pmu->type)
        type = PERF_TYPE_RAW;
    else if (lab->scope != CORE || (type != PERF_TYPE_HARDWARE && type != PERF_TYPE_HW_CACHE))
        return -ENOENT;
    else if (lab->partial) /* the upper half has chosen the core type */
        config &= PERF_HW_EVENT_MASK;
    if (event->cpu >= 0 && !cpumask_test_cpu(event->cpu, &lab->reach))
        return lab->scope == CORE ? -ENOENT : -ENODEV;

    for (i = 0; i < lab->nrates; i++)
        if (lab->rates[i].type == type && lab->rates[i].config == config)
            break;
    if (i < lab->nrates)
        rate = lab->rates[i].per_second;
    else if (type == PERF_TYPE_RAW)
        rate = lab->default_rate;
    else
        return -ENOENT;
    event->hw.event_base = i < lab->nrates && lab->rates[i].gauge ? rate : 0;
    /* counts per nanosecond, 32.32 fixed point, rounded to nearest */
    event->hw.config = (div_u64(rate, NSEC_PER_SEC) << 32) +
                       DIV_ROUND_CLOSEST_ULL((rate % NSEC_PER_SEC) << 32, NSEC_PER_SEC);

    if (lab->scope != CORE) {
        if (event->cpu < 0 || is_sampling_event(event) ||
            lab->absent == topology_physical_package_id(event->cpu))
            return -EINVAL;
        cpu = cpumask_first_and(&lab->owners, domain_of(lab, event->cpu));
        if (cpu >= nr_cpu_ids)
            return -EINVAL;
        event->cpu = cpu;
        if (lab->scope == SOCKET)
            event->event_caps |= PERF_EV_CAP_READ_ACTIVE_PKG;
    }
    return check_group(lab, event);
}

static int cpu_arrives(unsigned int cpu)
{
    struct lab_pmu *lab;

    list_for_each_entry(lab, &pmus, link)
        if (lab->scope != CORE && cpumask_test_cpu(cpu, &lab->reach) &&
            !cpumask_intersects(&lab->owners, domain_of(lab, cpu)))
            cpumask_set_cpu(cpu, &lab->owners);
    return 0;
}

static int cpu_leaves(unsigned int cpu)
{
    struct lab_pmu *lab;
    unsigned int heir;

    list_for_each_entry(lab, &pmus, link) {
        heir = cpumask_any_but(domain_of(lab, cpu), cpu);
        if (!cpumask_test_and_clear_cpu(cpu, &lab->owners) || heir >= nr_cpu_ids)
            continue;
        cpumask_set_cpu(heir, &lab->owners);
        if (lab->registered)
            perf_pmu_migrate_context(&lab->pmu, cpu, heir);
    }
    return 0;
}

static ssize_t cpumask_show(struct device *dev, struct device_attribute *attr, char *buf)
{
    return cpumap_print_to_pagebuf(true, buf, &to_lab(dev_get_drvdata(dev))->owners);
}
static DEVICE_ATTR_RO(cpumask);
static struct attribute *cpumask_attrs[] = { &dev_attr_cpumask.attr, NULL };
static const struct attribute_group cpumask_group = { .attrs = cpumask_attrs };

static ssize_t cpus_show(struct device *dev, struct device_attribute *attr, char *buf)
{
    return cpumap_print_to_pagebuf(true, buf, &to_lab(dev_get_drvdata(dev))->reach);
}
static DEVICE_ATTR_RO(cpus);
static struct attribute *cpus_attrs[] = { &dev_attr_cpus.attr, NULL };
static const struct attribute_group cpus_group = { .attrs = cpus_attrs };

static ssize_t file_show(struct device *dev, struct device_attribute *attr, char *buf)
{
    return sysfs_emit(buf, "%s\n", (char *)container_of(attr, struct dev_ext_attribute, attr)->var);
}

static int add_file(struct lab_dir *dir, char *name, char *contents)
{
    struct dev_ext_attribute *file = &dir->files[dir->n];

    if (!name || !contents || dir->n == MAX_FILES)
        return -EINVAL;
    sysfs_attr_init(&file->attr.attr);
    file->attr.attr.name = name;
    file->attr.attr.mode = 0444;
    file->attr.show = file_show;
    file->var = contents;
    dir->attrs[dir->n++] = &file->attr.attr;
    return 0;
}

static int add_rate(struct lab_pmu *lab, char *code, char *per_second, bool gauge)
{
    struct lab_rate *rate = &lab->rates[lab->nrates];

    if (!code || !per_second || lab->nrates == MAX_RATES)
        return -EINVAL;
    if (!strcmp(code, "*"))
        return kstrtou64(per_second, 0, &lab->default_rate);
    rate->gauge = gauge;
    rate->type = PERF_TYPE_RAW;
    if (strstarts(code, "hw:"))
        rate->type = PERF_TYPE_HARDWARE;
    else if (strstarts(code, "cache:"))
        rate->type = PERF_TYPE_HW_CACHE;
    if (rate->type != PERF_TYPE_RAW)
        code = strchr(code, ':') + 1;
    lab->nrates++;
    return kstrtou64(code, 0, &rate->config) ?: kstrtou64(per_second, 0, &rate->per_second);
}

static char *word(char **line)
{
    *line = *line ? skip_spaces(*line) : NULL;
    return *line && **line ? strsep(line, " \t") : NULL;
}

/* "pmu SCOPE COUNTERS NAME...": returns the first of the new PMUs. */
static struct lab_pmu *add_pmus(char *scope, char *counters, char *names)
{
    struct lab_pmu *lab, *first = NULL;
    unsigned int n;
    char *name;
    int kind;

    if (!counters || kstrtouint(counters, 0, &n))
        return NULL;
    kind = match_string(scopes, ARRAY_SIZE(scopes), scope);
    if (kind < 0)
        return NULL;
    while ((name = word(&names))) {
        lab = kzalloc(sizeof(*lab), GFP_KERNEL);
        if (!lab)
            return NULL;
        list_add_tail(&lab->link, &pmus);
        strscpy(lab->name, name, sizeof(lab->name));
        lab->scope = kind;
        lab->absent = -1;
        cpumask_copy(&lab->reach, cpu_possible_mask);
        lab->counters = n;
        first = first ?: lab;
    }
    return first;
}

static int apply(struct lab_pmu *lab, char *key, char *a, char *b)
{
    if (!strcmp(key, "format"))
        return add_file(&lab->format, a, b);
    if (!strcmp(key, "event"))
        return add_file(&lab->events, a, b);
    if (!strcmp(key, "interface"))
        return add_file(&lab->interface, a, b);
    if (!strcmp(key, "rate") || !strcmp(key, "gauge"))
        return add_rate(lab, a, b, *key == 'g');
    if (!strcmp(key, "nogroups") || !strcmp(key, "anygroup")) {
        lab->no_groups = *key == 'n';
        lab->any_group = *key == 'a';
        return 0;
    }
    if (a && !strcmp(key, "absent"))
        return kstrtoint(a, 0, &lab->absent);
    if (a && !strcmp(key, "follows"))
        return cpulist_parse(a, &lab->follows);
    lab->partial = true;
    return a && !strcmp(key, "cpus") ? cpulist_parse(a, &lab->reach) : -EINVAL;
}

static int parse(char *rest)
{
    struct lab_pmu *section = NULL, *lab;
    char *line, *key, *a, *b;
    int number = 0, err = 0;

    while (!err && (line = strsep(&rest, "\n"))) {
        number++;
        key = word(&line);
        if (!key || *key == '#')
            continue;
        a = word(&line);
        b = word(&line);
        if (!strcmp(key, "pmu"))
            section = add_pmus(a, b, line);
        if (!section)
            err = -EINVAL;
        if (err || !strcmp(key, "pmu"))
            continue;
        lab = section;
        list_for_each_entry_from(lab, &pmus, link)
            err = err ?: apply(lab, key, a, b);
    }
    if (err)
        pr_err("%s:%d: bad line\n", platform, number);
    return err;
}

static int register_pmu(struct lab_pmu *lab)
{
    const bool uncore = lab->scope != CORE;
    const bool raw = !strcmp(lab->name, "cpu") || !strcmp(lab->name, "cpu_core");
    unsigned int n = 0;
    int err;

    lab->busy = alloc_percpu(unsigned int);
    if (!lab->busy)
        return -ENOMEM;
    lab->format.group = (struct attribute_group){ .name = "format", .attrs = lab->format.attrs };
    lab->events.group = (struct attribute_group){ .name = "events", .attrs = lab->events.attrs };
    lab->groups[n++] = &lab->format.group;
    if (lab->events.n)
        lab->groups[n++] = &lab->events.group;
    if (lab->interface.n) {
        lab->interface.attrs[lab->interface.n] = &dev_attr_cpumask.attr;
        lab->interface.group =
            (struct attribute_group){ .name = "interface", .attrs = lab->interface.attrs };
        lab->groups[n++] = &lab->interface.group;
    } else if (uncore || lab->partial) {
        lab->groups[n++] = uncore ? &cpumask_group : &cpus_group;
    }
    lab->pmu = (struct pmu){
        .module = THIS_MODULE,
        .attr_groups = lab->groups,
        .task_ctx_nr = uncore ? perf_invalid_context : perf_hw_context,
        .capabilities = PERF_PMU_CAP_NO_INTERRUPT | (uncore ? PERF_PMU_CAP_NO_EXCLUDE : 0),
        .event_init = lab_event_init,
        .add = lab_add,
        .del = lab_del,
        .start = lab_start,
        .stop = lab_stop,
        .read = lab_read,
    };
    if (!uncore && lab->partial)
        lab->pmu.capabilities |= PERF_PMU_CAP_EXTENDED_HW_TYPE;
#ifdef PERF_PMU_CAP_HETEROGENEOUS_CPUS /* before Linux 6.2, what allows a second core PMU */
    if (!uncore)
        lab->pmu.capabilities |= PERF_PMU_CAP_HETEROGENEOUS_CPUS;
#endif
    err = perf_pmu_register(&lab->pmu, lab->name, raw ? PERF_TYPE_RAW : -1);
    lab->registered = !err;
    return err;
}

static void lab_cleanup(void)
{
    struct lab_pmu *lab, *next;

    if (hotplug_state > 0)
        cpuhp_remove_state_nocalls(hotplug_state);
    list_for_each_entry_safe(lab, next, &pmus, link) {
        if (lab->registered)
            perf_pmu_unregister(&lab->pmu);
        free_percpu(lab->busy);
        kfree(lab);
    }
    kfree(text);
}

static int __init lab_init(void)
{
    struct lab_pmu *lab;
    void *file = NULL;
    ssize_t size;
    int err;

    if (!dmi_match(DMI_PRODUCT_NAME, "labpmu-guest")) {
        pr_err("not started by run-guest, refusing to load\n");
        return -ENODEV;
    }
    size = kernel_read_file_from_path(platform, 0, &file, SZ_1M, NULL, READING_UNKNOWN);
    if (size < 0)
        return size;
    text = kmemdup_nul(file, size, GFP_KERNEL);
    vfree(file);
    err = text ? parse(text) : -ENOMEM;
    if (!err) {
        hotplug_state =
            cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "perf/labpmu:online", cpu_arrives, cpu_leaves);
        err = min(hotplug_state, 0);
    }
    list_for_each_entry(lab, &pmus, link)
        err = err ?: register_pmu(lab);
    if (err)
        lab_cleanup();
    return err;
}

module_init(lab_init);
module_exit(lab_cleanup);
MODULE_DESCRIPTION("PMUs that count at known rates, for tests");
MODULE_LICENSE("Dual MIT/GPL");
