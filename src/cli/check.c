/* hwperf check: what the agent would count, where, and what is wrong. */
#include "cli/check.h"

#include "cli/commands.h"
#include "sources/bandwidth/peaks.h"
#include "util/cpulist.h"
#include "util/each.h"

#include <stdio.h>
#include <stdlib.h>

static void print_node(const struct topology *topology, int node)
{
    g_autoptr(GArray) cpus = cpulist_new();
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *name = g_strdup_printf("node%d", node);
    const int package = topology_package_of_node(topology, node);

    for_each_item(const struct cpu, cpu, topology->cpus)
        if (cpu->node == node)
            g_array_append_val(cpus, cpu->id);
    cpulist_print(cpus, g_string_append(text, cpus->len ? "CPUs " : "no CPUs"));
    if (package != NOWHERE)
        g_string_append_printf(text, " of package%d", package);
    if (node != NOWHERE || cpus->len)
        printf("  %-20s %s\n", node == NOWHERE ? "no known node" : name, text->str);
}

static void print_machine(const struct topology *topology)
{
    puts("Machine");
    for_each_item(const int, node, topology->nodes)
        print_node(topology, *node);
    print_node(topology, NOWHERE);
    if (!topology_knows_packages(topology))
        puts("  The kernel does not say which package some CPUs are in, so no package has values.");
}

/* Returns whether the event is the user's, and the user can mend it. */
static bool print_event(const struct dry_run *run, const struct planned_event *event)
{
    const struct series *series = counters_series(run->counters, event->name);
    g_autoptr(GString) reason = g_string_new(NULL);
    const enum event_state state = series_state(series, reason);
    const bool planned = state == EVENT_STARTING && !run->opened;

    if (planned)
        series_places(series, g_string_assign(reason, "on "));
    printf("  %-20s %-11s %s: %s", event->name, planned ? "planned" : event_state_name(state),
           event->spec, reason->str);
    if (event->event.has_shape && event->event.shape.unit != UNIT_COUNT)
        printf(", in %s", unit_name(event->event.shape.unit));
    putchar('\n');
    if (state != EVENT_FAILED || !event->line)
        return false;
    if (event->state == EVENT_FAILED)
        command_fail("%s", reason->str);
    else
        command_fail("%s:%u: %s", run->plan->config_path, event->line, reason->str);
    return true;
}

static unsigned print_events(const struct dry_run *run)
{
    unsigned failures = 0;

    puts("Events");
    for_each_pointer(const struct planned_event, event, run->plan->events)
        if (event->purpose == PURPOSE_NAMED && event->state != EVENT_INVALID)
            failures += print_event(run, event);
    return failures;
}

void check_print_source(const char *name, enum source_state state, const char *reason)
{
    printf("  %-20s %-11s %s\n", name, source_state_name(state), reason);
}

static void print_bandwidth(const struct dry_run *run)
{
    g_autoptr(GString) reason = g_string_new(NULL);
    const enum source_state state = traffic_state(run->traffic, reason);

    check_print_source("bandwidth", state, reason->str);
}

static void print_peak(const struct peak *peak)
{
    g_autofree char *name =
        peak->level == LEVEL_MACHINE
            ? g_strdup("all")
            : g_strdup_printf(peak->level == LEVEL_NODE ? "node%d" : "package%d", peak->number);

    printf("  %-20s %.1f GB/s, from %s\n", name, (double)peak->bytes_per_second / 1e9,
           peak->origin);
}

static void print_memory(const struct dry_run *run)
{
    const GPtrArray *channels = traffic_channels(run->traffic);

    if (channels->len)
        puts("Bandwidth events");
    for_each_pointer(const struct planned_event, event, run->plan->events)
        if (event->bytes_per_count)
            printf("  %-20s %s x %u bytes\n",
                   event->purpose == PURPOSE_READS    ? "read"
                   : event->purpose == PURPOSE_WRITES ? "write"
                                                      : "total",
                   event->spec, event->bytes_per_count);
    if (channels->len)
        puts("Memory channels");
    for_each_pointer(const struct channel, channel, channels) {
        g_autofree char *node = g_strdup_printf("node%d", channel->node);

        printf("  %-20s %s\n", channel->node == NOWHERE ? "no known node" : node, channel->name);
    }
    if (run->plan->peaks->len)
        puts("Peak bandwidth");
    for (enum level level = LEVEL_NODE; level <= LEVEL_MACHINE; level++)
        for_each_item(const struct peak, peak, run->plan->peaks)
            if (peak->level == level)
                print_peak(peak);
}

static int report(const struct dry_run *run, const char *root)
{
    const struct plan *plan = run->plan;
    g_autoptr(GPtrArray) complaints = plan_complaints(plan);

    printf(plan->config_found ? "Configuration %s\n" : "No %s, so the defaults\n",
           plan->config_path);
    print_machine(plan->topology);

    unsigned failures = print_events(run);
    print_memory(run);
    puts("Sources");
    print_bandwidth(run);
    if (!*root)
        check_vmware(run);
    failures += !check_sampling(run);
    if (!run->opened && !*root)
        puts("No event was opened: run this as root to try them.");
    for_each_pointer(const char, complaint, complaints)
        command_fail("%s", complaint);
    return complaints->len || failures ? EXIT_FAILURE : EXIT_SUCCESS;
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

    if (!command_parse(&argc, &argv, options, 1))
        return EXIT_USAGE;

    g_autofree char *cpus = g_strconcat(root ?: "", "/sys/devices/system/cpu", NULL);
    if (!g_file_test(cpus, G_FILE_TEST_IS_DIR))
        return command_fail("%s: no such directory, so there is no machine to check", cpus);
    if (!dry_run_begin(&run, root ?: "", argc > 1 ? argv[1] : NULL, &error))
        return command_fail("%s", error->message);
    dry_run_settle(&run);

    const int status = report(&run, root ?: "");
    dry_run_end(&run);
    return status;
}
