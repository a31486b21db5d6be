#include "sources/cgroups/planning.h"

#include "sources/cgroups/hierarchy.h"
#include "sources/cgroups/settings.h"
#include "sources/numbers.h"
#include "util/cpulist.h"
#include "util/descriptors.h"
#include "util/each.h"
#include "util/files.h"

#include <errno.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/syscall.h>

#define OLDEST_KERNEL "5.10"             /* the first that runs a program on a chosen CPU */
#define LAST_LEVEL_MISSES "cache-misses" /* on Intel */

/* Each counts lines of 64 bytes. The codes are from perf's pmu-events. */
static const struct dram_events {
    const char *processors;
    const char *specs[2];
} dram_events[] = {
    /* OCR.READS_TO_CORE.DRAM, and OCR.WRITE_ESTIMATE.MEMORY */
    { "icx", { "cpu/event=0xb7,umask=0x1,offcore_rsp=0x73c000477/" } },
    { "spr emr gnr",
      { "cpu/event=0x2a,umask=0x1,offcore_rsp=0x73c004477/",
        "cpu/event=0x2a,umask=0x1,offcore_rsp=0xfbff80822/" } },
    /* Fills from local and remote DRAM: of the L1 data cache, and on Zen 5 of the L2 */
    { "zen3 zen4", { "cpu/event=0x44,umask=0x48/" } },
    { "zen5", { "cpu/event=0x165,umask=0x48/" } },
};

static bool may_use_bpf(GError **error)
{
    union bpf_attr map;

    memset(&map, 0, sizeof(map));
    map.map_type = BPF_MAP_TYPE_QUEUE; /* which needs the privilege that the program does */
    map.value_size = map.max_entries = 1;

    autoclose const int fd = (int)syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map));
    if (fd < 0 && errno == ENOSYS)
        return fail(error, ERROR_UNSUPPORTED, "the kernel lacks BPF (CONFIG_BPF_SYSCALL)");
    if (fd < 0 && (errno == EPERM || errno == EACCES))
        return fail(error, ERROR_FAILED,
                    "BPF is forbidden: it needs root (in a container, with CAP_SYS_ADMIN), and "
                    "seccomp or SELinux may refuse it");
    return true;
}

static bool is_possible(const char *root, GError **error)
{
    g_autofree char *release = file_text("%s/proc/sys/kernel/osrelease", root);
    g_autofree char *types = g_strconcat(root, "/sys/kernel/btf/vmlinux", NULL);

    if (sizeof(void *) < sizeof(uint64_t))
        return fail(error, ERROR_UNSUPPORTED, "it needs a 64-bit system");
    if (release && strverscmp(release, OLDEST_KERNEL) < 0)
        return fail(error, ERROR_UNSUPPORTED, "it needs Linux " OLDEST_KERNEL " or later");
    if (access(types, F_OK) != 0)
        return fail(error, ERROR_UNSUPPORTED,
                    "the kernel has no BTF in /sys/kernel/btf (CONFIG_DEBUG_INFO_BTF)");

    g_autofree char *mount = hierarchy_find(root, error);
    /* Another user's 'hwperf check' cannot tell what the agent may do. */
    return mount && (*root || geteuid() != 0 || may_use_bpf(error));
}

static void add_dram_event(struct plan *plan, const char *spec, struct resolver *resolver)
{
    g_autofree char *name = g_strconcat("dram estimate ", spec, NULL);
    struct planned_event *event = plan_add(plan, SOURCE_CGROUPS, name, spec);
    g_autoptr(GError) error = NULL;

    if (!resolver_resolve(resolver, spec, &event->event, &error) ||
        !virtual_pmu_admit(&plan->verdict, plan->pmus, &event->event, &error))
        plan_reject(plan, event, EVENT_UNSUPPORTED, error->message);
}

static void add_dram_events(struct plan *plan, struct resolver *resolver)
{
    for (const struct dram_events *row = dram_events; row < dram_events + G_N_ELEMENTS(dram_events);
         row++)
        for (size_t i = 0; i < G_N_ELEMENTS(row->specs); i++)
            if (row->specs[i] && processor_is(&plan->topology->processor, row->processors))
                add_dram_event(plan, row->specs[i], resolver);
}

void cgroups_plan(struct plan *plan, const void *data, struct resolver *resolver)
{
    struct cgroup_settings *settings =
        plan_make_details(plan, SOURCE_CGROUPS, sizeof(*settings), 2);
    g_autoptr(GError) error = NULL;

    *settings = *(const struct cgroup_settings *)data;
    g_array_ref(settings->include);
    g_array_ref(settings->exclude);
    if (!plan_has_preset(plan, "cgroups")) {
        plan_conclude(plan, SOURCE_CGROUPS, SOURCE_OFF, "add 'cgroups' to [agent] presets");
    } else if (!is_possible(plan->pmus->root, &error)) {
        plan_conclude(plan, SOURCE_CGROUPS, plan_state_after(error), "%s", error->message);
    } else {
        plan_conclude(plan, SOURCE_CGROUPS, SOURCE_WORKING, "up to %u cgroups", settings->limit);
        if (settings->estimates_dram)
            add_dram_events(plan, resolver);
    }
}

GPtrArray *cgroups_dram_events(const struct plan *plan)
{
    GPtrArray *events = g_ptr_array_new();

    for_each_pointer(struct planned_event, event, plan->events)
        if (event->source == SOURCE_CGROUPS)
            g_ptr_array_add(events, event);
    if (!cgroup_settings_of(plan)->estimates_dram ||
        !processor_is(&plan->topology->processor, "intel"))
        return events;
    for_each_pointer(struct planned_event, event, plan->events)
        if (!events->len && event->is_named && g_str_equal(event->spec, LAST_LEVEL_MISSES))
            g_ptr_array_add(events, event);
    return events;
}

bool cgroups_count_on(const struct plan *plan, const struct cpu *cpu)
{
    return cpu->online && cpulist_has(plan->cpus, cpu->id) &&
           !(plan->spared_cpus && cpulist_has(plan->spared_cpus, cpu->id));
}
