// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Registers the described PMUs, and moves uncore events when a CPU leaves. */
#include "labpmu.h"

#include <linux/cpuhotplug.h>
#include <linux/dmi.h>
#include <linux/kernel_read_file.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

static LIST_HEAD(pmus);
static int hotplug_state;
static char *text; /* the description; sysfs strings point into it */

static char *platform;
module_param(platform, charp, 0444);
MODULE_PARM_DESC(platform, "path of the platform description");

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
        for_each_cpu_and(heir, domain_of(lab, cpu), &lab->reach)
            if (heir != cpu)
                break;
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

static int register_pmu(struct lab_pmu *lab)
{
    const bool uncore = lab->scope != CORE;
    const bool raw = !strcmp(lab->name, "cpu") || !strcmp(lab->name, "cpu_core");
    unsigned int n = 0;
    int err;

    lab->busy = alloc_percpu(struct lab_demand);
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
    };
    events_set_callbacks(&lab->pmu);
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
    err = text ? description_parse(text, &pmus) : -ENOMEM;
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
