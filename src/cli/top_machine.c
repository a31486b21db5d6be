#include "cli/top_machine.h"

#include "cli/top_verdict.h"
#include "util/each.h"
#include "util/status.h"
#include "util/words.h"

#include <string.h>

#define ALL "hwperf.all."
#define VMWARE "hwperf.vmware."

/* clang-format off */
#define SHARE(key, heading) \
    { key "_percent", heading, IN_PERCENT, BY_TOPDOWN, 100, \
      { "hwperf.topdown.all." key, "hwperf.topdown.all.slots" } }

const struct quantity machine_quantities[MACHINE_FIGURES] = {
    { "busy_percent", "busy", IN_PERCENT, EXACT, -0.1,
      { "kernel.all.cpu.idle", "hinv.ncpu", NULL, "kernel.all.cpu.wait.total" }, 100 },
    { "ipc", "IPC", IN_RATIO, BY_COUNTERS, 1, { ALL "instructions", ALL "cycles" } },
    { "hertz", "clock", IN_HERTZ, EXACT, 1, { ALL "aperf", ALL "mperf", "hwperf.percpu.tsc" } },
    { "frequency_percent", "clock/base", IN_LOAD, EXACT, 100, { ALL "aperf", ALL "mperf" } },
    { "watts", "power", IN_WATTS, EXACT, 1e-6, { ALL "energy_package_uj" } },
    { "dram_watts", "DRAM power", IN_WATTS, EXACT, 1e-6, { ALL "energy_dram_uj" } },
    { "link_bytes_per_second", "links", IN_BYTE_RATE, BY_LINKS, 1, { "hwperf.link.all.sent" } },
    { "latency_seconds", "latency", IN_SECONDS, BY_LATENCY, 1e-9,
      { "hwperf.latency.all.wait", "hwperf.latency.all.reads" } },
    /* This is then divided by all loads. */
    { "remote_percent", "remote loads", IN_LOAD, BY_NUMA, 1,
      { "hwperf.numa.all.remote_loads" } },
    { "flops", "FLOP/s", IN_RATE, BY_FLOPS, 1, { "hwperf.flops.all.total" } },
    { "page_faults_per_second", "faults/s", IN_RATE, EXACT, 1, { ALL "page_faults" } },
    { "power_throttled_percent", "power limit", IN_PERCENT, EXACT, 100,
      { "hwperf.idle.all.power_throttled", "hwperf.idle.all.package_time" } },
    { "thermal_throttled_percent", "heat limit", IN_PERCENT, EXACT, 100,
      { "hwperf.idle.all.thermal_throttled", "hwperf.idle.all.package_time" } },

    /* These two are then divided by the number of CPUs. */
    { "vm_used_percent", "used", IN_LOAD, EXACT, 100, { VMWARE "cpu.used", VMWARE "elapsed" } },
    { "vm_stolen_percent", "stolen", IN_LOAD, EXACT, 100, { VMWARE "cpu.stolen", VMWARE "elapsed" } },
    { "vm_ballooned_bytes", "ballooned", IN_BYTES, EXACT, 1, { VMWARE "mem.ballooned" } },
    { "vm_swapped_bytes", "swapped", IN_BYTES, EXACT, 1, { VMWARE "mem.swapped" } },

    SHARE("retiring", "retiring"),
    SHARE("bad_speculation", "bad speculation"),
    SHARE("frontend", "frontend"),
    SHARE("backend", "backend"),
    SHARE("memory", "memory"),
    SHARE("core", "core"),
};
/* clang-format on */

static double machine_value(const struct quantity *quantity, struct readings *readings)
{
    const struct operands operands = quantity_operands(quantity, readings);

    return quantity_value(quantity, &operands, (int)PM_IN_NULL, NULL);
}

static void read_figures(double *figures, struct readings *readings)
{
    const double cpus = track_value(readings_track(readings, "hinv.ncpu"), (int)PM_IN_NULL);
    const double local =
        track_value(readings_track(readings, "hwperf.numa.all.local_loads"), (int)PM_IN_NULL);
    double *remote = &figures[MACHINE_REMOTE];

    for (unsigned i = 0; i < MACHINE_FIGURES; i++)
        figures[i] = machine_value(&machine_quantities[i], readings);
    figures[MACHINE_VM_USED] /= cpus;
    figures[MACHINE_VM_STOLEN] /= cpus;
    if (isfinite(*remote))
        *remote = isinf(local) ? VALUE_GAP : 100 * *remote / (*remote + local);
    if (!isnan(figures[MACHINE_CLOCK]))
        figures[MACHINE_CLOCK_SHARE] = VALUE_NONE;
}

static const struct track *traffic(struct readings *readings, const char *level, const char *leaf)
{
    g_autofree char *name = g_strconcat("hwperf.bandwidth.", level, leaf, NULL);

    return readings_track(readings, name);
}

static int compare_rows(const void *left, const void *right)
{
    return ((const struct memory_row *)left)->number - ((const struct memory_row *)right)->number;
}

/* Returns why the first row has no peak, or NULL. */
static const char *read_memory(GArray *rows, struct readings *readings)
{
    static const char *const levels[] = { "", "perpackage.", "all." };
    /* An archive usually has only this one. */
    const struct track *machines_reason = traffic(readings, "all.", "max_reason");
    const char *no_peak = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
        const struct track *total = traffic(readings, levels[i], "total");
        const struct track *read = traffic(readings, levels[i], "read");
        const struct track *write = traffic(readings, levels[i], "write");
        const struct track *peak = traffic(readings, levels[i], "max");
        const struct track *reason = traffic(readings, levels[i], "max_reason");
        g_autoptr(GList) instances = rows->len ? NULL : track_instances(total);

        for (const GList *item = instances; item; item = item->next) {
            const struct track_instance *instance = item->data;
            const int number = instance->number;
            const struct memory_row row = { number,
                                            instance->name ?: "DRAM",
                                            track_value(total, number),
                                            track_value(read, number),
                                            track_value(write, number),
                                            track_value(peak, number) };

            if (isnan(row.total))
                continue;
            g_array_append_val(rows, row);
            if (!no_peak && isnan(row.peak))
                no_peak = track_text(reason, instance->name) ?: track_text(machines_reason, NULL);
        }
    }
    g_array_sort(rows, compare_rows);
    return no_peak;
}

/* `family` is "source" or "event". An archive may have the states, and not the reasons. */
static char *excuse(struct readings *readings, const char *family, const char *name)
{
    g_autofree char *reasons = g_strconcat("hwperf.", family, ".reason", NULL);
    g_autofree char *states = g_strconcat("hwperf.", family, ".state", NULL);
    const char *reason = track_text(readings_track(readings, reasons), name);
    const struct track *track = readings_track(readings, states);
    const struct track_instance *instance = track_find(track, name);
    const double state = instance ? track_value(track, instance->number) : VALUE_NONE;
    const bool is_source = g_str_equal(family, "source");
    const bool is_archive = readings->client->is_archive;

    if (isnan(state))
        return g_strdup(is_archive ? "this archive does not have it"
                                   : "the agent does not say why");
    if ((int)state == (is_source ? SOURCE_RESUMED : EVENT_RESUMED))
        return g_strdup("it was not counted for part of this interval");
    if ((int)state == SOURCE_WORKING)
        return g_strdup(is_archive ? "this archive has none for this interval"
                                   : "the agent has none for this interval");
    /* An archive's reason may be that of another time, but what a machine lacks does not change. */
    if (reason && (!is_archive || (int)state == (is_source ? SOURCE_ABSENT : EVENT_UNSUPPORTED) ||
                   readings_track(readings, reasons)->time >= readings->start))
        /* Where each source is paused is no news, and would keep their lines apart. */
        return g_strdup(strstr(reason, "'hwperf pause' has") ?: reason);
    return g_strconcat("it was ",
                       is_source ? source_state_name((enum source_state)state)
                                 : event_state_name((enum event_state)state),
                       " at the time", NULL);
}

char *source_excuse(struct readings *readings, const char *source)
{
    g_autofree char *reason = excuse(readings, "source", source);
    const bool could_borrow = readings->is_refused_loan &&
                              words_overlap(source, BORROWED_PRESETS) &&
                              g_str_has_suffix(reason, "[agent] presets");

    return g_strconcat(reason, could_borrow ? ", or run this as root" : "", NULL);
}

/* Takes over `given`, which is why. */
static void note_absence(GArray *absences, bool is_absent, const char *what, char *given)
{
    g_autofree char *reason = given;

    if (!is_absent)
        return;
    for_each_item(struct absence, absence, absences) {
        if (g_str_equal(absence->reason, reason)) {
            g_autofree char *others = absence->what;

            absence->what = g_strconcat(others, " or ", what, NULL);
            return;
        }
    }
    g_array_append_vals(absences, &(struct absence){ g_strdup(what), g_steal_pointer(&reason) }, 1);
}

struct machine machine_read(struct readings *readings)
{
    struct machine machine = {
        .estimates = estimates_read(readings),
        .memory = g_array_new(FALSE, FALSE, sizeof(struct memory_row)),
        .absences = g_array_new(FALSE, FALSE, sizeof(struct absence)),
    };
    const double *figures = machine.figures;
    const char *no_peak = read_memory(machine.memory, readings);
    bool lacks_traffic = !machine.memory->len;

    read_figures(machine.figures, readings);
    for_each_item(const struct memory_row, row, machine.memory)
        lacks_traffic |= isinf(row->total);
    note_absence(machine.absences, !isfinite(figures[MACHINE_IPC]), "IPC",
                 excuse(readings, "event", "cycles"));
    note_absence(machine.absences, !isfinite(figures[MACHINE_RETIRING]), "top-down",
                 source_excuse(readings, "topdown"));
    note_absence(machine.absences, lacks_traffic, "DRAM traffic",
                 source_excuse(readings, "bandwidth"));
    note_absence(machine.absences, no_peak != NULL, "peak", g_strdup(no_peak));
    note_absence(machine.absences, isinf(figures[MACHINE_VM_STOLEN]), "stolen time",
                 source_excuse(readings, "vmware"));
    machine.verdict = verdict_on(&machine);
    return machine;
}

void machine_clear(struct machine *machine)
{
    if (!machine->memory)
        return;
    for_each_item(const struct absence, absence, machine->absences) {
        g_free(absence->what);
        g_free(absence->reason);
    }
    g_array_unref(machine->absences);
    g_array_unref(machine->memory);
    g_free(machine->verdict);
    *machine = (struct machine){ 0 };
}
