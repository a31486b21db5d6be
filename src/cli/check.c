/* hwperf check: what the agent would count, where, and what is wrong. */
#include "cli/commands.h"

#include "cli/dry_run.h"
#include "perf/headroom.h"
#include "sources/events/summary.h"
#include "util/cpulist.h"
#include "util/each.h"

#include <stdio.h>
#include <stdlib.h>

#define HELPER_PATIENCE SECOND

static void add_node(const struct topology *topology, int node, GString *out)
{
    g_autoptr(GArray) cpus = cpulist_new();
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *name = g_strdup_printf("node%d", node);
    const int package = topology_package_of_node(topology, node);

    for_each_item(const struct cpu, cpu, topology->cpus)
        if (cpu->node == node)
            g_array_append_val(cpus, cpu->id);
    cpulist_print(cpus, g_string_append(text, cpus->len > 1 ? "CPUs "
                                              : cpus->len   ? "CPU "
                                                            : "no CPUs"));
    if (package != NOWHERE)
        g_string_append_printf(text, " of package%d", package);
    if (node != NOWHERE || cpus->len)
        checkup_row(out, "%s", node == NOWHERE ? "no known node" : name, text->str);
}

static void add_machine(const struct topology *topology, GString *out)
{
    g_string_append(out, "Machine\n");
    for_each_item(const int, node, topology->nodes)
        add_node(topology, *node, out);
    add_node(topology, NOWHERE, out);
    if (!topology_knows_packages(topology))
        checkup_row(out, "%s", "packages",
                    "have no values: the kernel does not say which package some CPUs are in");
}

static void add_neighbours(const struct plan *plan, GString *out)
{
    g_autoptr(GString) spared = g_string_new(NULL);

    if (plan->headroom != HEADROOM_UNKNOWN || plan->spared_cpus)
        g_string_append(out, "Left for others\n");
    if (plan->headroom != HEADROOM_UNKNOWN)
        checkup_row(out, "%d on each CPU%s", "general counters", plan->headroom,
                    plan->headroom ? "" : "; 'hwperf pause' lends them out");
    if (plan->spared_cpus) {
        plan_describe_spared(plan, spared);
        checkup_row(out, "%s", "no interrupts", spared->str);
    }
}

static int report(const struct dry_run *run, struct checkup *checkup)
{
    const struct plan *plan = run->set.context.plan;
    g_autoptr(GPtrArray) complaints = plan_complaints(plan);
    g_autoptr(GPtrArray) warnings = events_warnings(plan);

    printf(plan->config_found ? "Configuration %s\n" : "No %s, so the defaults\n",
           plan->config_path);
    add_machine(plan->topology, checkup->details);
    source_set_call(&run->set, check, checkup);
    add_neighbours(plan, checkup->details);
    printf("%sSources\n%s", checkup->details->str, checkup->sources->str);
    if (!checkup->has_opened && checkup->is_live)
        puts("No event was opened: run this as root to try them.");
    for_each_pointer(const char, warning, warnings)
        command_fail("warning: %s", warning);
    g_ptr_array_extend(complaints, checkup->faults, NULL, NULL);
    for_each_pointer(const char, complaint, complaints)
        command_fail("%s", complaint);
    return complaints->len ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_check(int argc, char **argv)
{
    g_autofree char *root = NULL;
    const GOptionEntry options[] = {
        { "root", 0, 0, G_OPTION_ARG_FILENAME, &root,
          "Plan for the machine whose /sys and /proc are captured in DIR", "DIR" },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    struct dry_run run;
    struct checkup checkup;

    if (!command_parse(&argc, &argv, options, 1))
        return EXIT_USAGE;

    g_autofree char *cpus = g_strconcat(root ?: "", "/sys/devices/system/cpu", NULL);
    if (!g_file_test(cpus, G_FILE_TEST_IS_DIR))
        return command_fail("%s: no such directory, so there is no machine to check", cpus);
    if (!dry_run_begin(&run, root ?: "", argc > 1 ? argv[1] : NULL, &error))
        return command_fail("%s", error->message);
    dry_run_settle(&run);
    run.set.context.deadline = clock_now() + HELPER_PATIENCE;
    checkup_init(&checkup, !root || !*root, run.opened);

    const int status = report(&run, &checkup);
    checkup_clear(&checkup);
    source_set_close(&run.set);
    return status;
}
