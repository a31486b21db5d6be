#include "machine.h"
#include "sources/list.h"

#include "plan/planner.h"

#include <ftw.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#define CPU_DIRECTORY "sys/devices/system/cpu"

void machine_put(const struct machine *machine, const char *path, const void *bytes, gssize size)
{
    g_autofree char *full = g_build_filename(machine->root, path, NULL);
    g_autofree char *directory = g_path_get_dirname(full);

    if (g_mkdir_with_parents(directory, 0755) != 0 ||
        !g_file_set_contents_full(full, bytes, size, G_FILE_SET_CONTENTS_CONSISTENT, 0644, NULL))
        g_error("cannot write %s", full);
}

void machine_putf(const struct machine *machine, const char *text, const char *path, ...)
{
    va_list arguments;

    va_start(arguments, path);
    g_autofree char *formatted = g_strdup_vprintf(path, arguments);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    va_end(arguments);
    machine_put(machine, formatted, line, -1);
}

static void put_number(const struct machine *machine, bool is_mask, unsigned number,
                       const char *directory, const char *name)
{
    g_autofree char *text = is_mask ? g_strdup_printf("%x", number) : g_strdup_printf("%u", number);

    machine_putf(machine, text, "%s/%s", directory, name);
}

struct machine machine_new(unsigned packages, unsigned clusters, unsigned model, const char *brand)
{
    const struct machine machine = { g_dir_make_tmp("hwperf-machine.XXXXXX", NULL) };
    const unsigned per_package = 2 * clusters;
    g_autofree char *online = g_strdup_printf("0-%u", packages * per_package - 1);
    g_autofree char *cpuinfo = g_strdup_printf("processor\t: 0\nvendor_id\t: GenuineIntel\ncpu "
                                               "family\t: 6\nmodel\t\t: %u\nmodel name\t: %s\n",
                                               model, brand);

    machine_putf(&machine, model ? cpuinfo : "processor\t: 0", "proc/cpuinfo");
    machine_putf(&machine, online, CPU_DIRECTORY "/online");
    for (unsigned cpu = 0; cpu < packages * per_package; cpu++) {
        g_autofree char *topology = g_strdup_printf(CPU_DIRECTORY "/cpu%u/topology", cpu);
        g_autofree char *node = g_strdup_printf("sys/devices/system/node/node%u", cpu / 2);
        const unsigned package = cpu / per_package;

        put_number(&machine, true, 1U << cpu, topology, "core_cpus");
        put_number(&machine, true, ((1U << per_package) - 1) << package * per_package, topology,
                   "package_cpus");
        put_number(&machine, false, package, topology, "physical_package_id");
        put_number(&machine, true, 3U << cpu / 2 * 2, node, "cpumap");
    }
    machine_add_pmu(&machine, "software", "");
    return machine;
}

static int remove_one(const char *path, const struct stat *info, int kind, struct FTW *where)
{
    (void)info;
    (void)kind;
    (void)where;
    return remove(path);
}

void machine_remove(struct machine *machine)
{
    nftw(machine->root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    g_clear_pointer(&machine->root, g_free);
}

void machine_add_pmu(const struct machine *machine, const char *name, const char *files)
{
    static unsigned next_type = PERF_TYPE_MAX;
    g_autofree char *directory = g_strconcat("sys/bus/event_source/devices/", name, NULL);
    g_auto(GStrv) settings = g_strsplit(files, " ", -1);

    put_number(machine, false,
               g_str_equal(name, "software") ? PERF_TYPE_SOFTWARE
               : g_str_equal(name, "cpu")    ? PERF_TYPE_RAW
                                             : next_type++,
               directory, "type");
    for (char **setting = settings; *setting; setting++) {
        g_auto(GStrv) parts = g_strsplit(*setting, "=", 2);

        machine_putf(machine, parts[1], "%s/%s", directory, parts[0]);
    }
}

void machine_put_smbios(const struct machine *machine, const char *vendor, unsigned speed,
                        const char *slots)
{
    g_autoptr(GString) table = g_string_new_len("\x01\x08\0\0\x01\0\0\0", 8);
    g_auto(GStrv) labels = g_strsplit(slots, ",", -1);

    g_string_append_len(table, vendor, (gssize)strlen(vendor) + 1);
    g_string_append_c(table, '\0');
    for (char **label = labels; *label; label++) {
        const bool empty = **label == '-';
        const uint8_t record[0x22] = {
            [0] = 17,
            [1] = 0x22,
            [0x08] = 72,
            [0x0a] = 64,
            [0x0d] = empty ? 0 : 0x40,
            [0x10] = 1,
            [0x11] = 2,
            [0x12] = 0x1a,
            [0x15] = 3200 & 0xff,
            [0x16] = 3200 >> 8,
            [0x20] = (uint8_t)speed,
            [0x21] = (uint8_t)(speed >> 8),
        };

        g_string_append_len(table, (const char *)record, sizeof(record));
        for (const char *at = *label + empty; *at; at++)
            g_string_append_c(table, *at == '|' ? '\0' : *at);
        g_string_append_len(table, "\0", 2);
    }
    machine_put(machine, "sys/firmware/dmi/tables/DMI", table->str, (gssize)table->len);
}

void machine_take_last_node_offline(const struct machine *machine, unsigned node,
                                    const char *distances)
{
    g_autofree char *online = g_strdup_printf("0-%u", 2 * node - 1);

    machine_putf(machine, online, "sys/devices/system/cpu/online");
    machine_putf(machine, "0", "sys/devices/system/node/node%u/cpumap", node);
    machine_putf(machine, "0", "sys/devices/system/node/node%u/cpu%u/online", node, 2 * node);
    machine_putf(machine, distances, "sys/devices/system/node/node%u/distance", node);
}

struct plan *machine_plan(const struct machine *machine, const char *configuration)
{
    g_autoptr(GString) text = g_string_new(configuration);
    struct config *config = config_parse(source_part_types(), "test.conf", text);
    struct plan *plan = planner_run(config, machine->root, NULL, VENDOR_WAIT, NULL);

    config_free(config);
    return plan;
}
