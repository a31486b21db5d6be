/* Packages and dies where the kernel's description is inconsistent, so that hwloc drops some. */
#include "machine.h"
#include "perf/topology_discovery.h"
#include "sources/bandwidth/channels.h"
#include "sources/bandwidth/peaks.h"
#include "util/each.h"

#include "test.h"

#define SKYLAKE 0x55
#define IMC "format/event=config:0-7 format/umask=config:8-15 cpumask="

/* `texts` has one word for each CPU; "-" leaves its file as it is. */
static void put_for_cpus(const struct machine *machine, const char *file, const char *texts)
{
    g_auto(GStrv) words = g_strsplit(texts, " ", -1);

    for (unsigned cpu = 0; words[cpu]; cpu++)
        if (!g_str_equal(words[cpu], "-"))
            machine_putf(machine, words[cpu], "sys/devices/system/cpu/cpu%u/topology/%s", cpu,
                         file);
}

/* "PACKAGE.DIE" for each CPU. */
static void assert_positions(const struct topology *topology, const char *expected)
{
    g_autoptr(GString) found = g_string_new(NULL);

    for_each_item(const struct cpu, cpu, topology->cpus)
        g_string_append_printf(found, " %d.%d", cpu->package, cpu->die);
    assert_string_equal(found->str + 1, expected);
}

static void assert_discovered(const struct machine *machine, const char *expected)
{
    struct topology *topology = topology_discover(machine->root, NULL);

    assert_positions(topology, expected);
    topology_free(topology);
}

/* The second package claims a CPU of the first. */
static struct machine machine_with_overlap(void)
{
    const struct machine machine = machine_new(2, 1, SKYLAKE, "");

    put_for_cpus(&machine, "package_cpus", "- - e e");
    return machine;
}

TEST(a_dropped_package_keeps_the_kernels_number)
{
    struct machine machine = machine_with_overlap();

    assert_discovered(&machine, "0.0 0.0 1.0 1.0");
    machine_remove(&machine);
}

TEST(packages_with_no_numbers_are_counted_off_only_if_all_are_like_that)
{
    struct machine machine = machine_new(2, 1, 0, "");

    put_for_cpus(&machine, "physical_package_id", "1 1 -1 -1");
    assert_discovered(&machine, "1.0 1.0 -1.0 -1.0");
    put_for_cpus(&machine, "physical_package_id", "-1 -1 -1 -1");
    assert_discovered(&machine, "0.0 0.0 1.0 1.0");
    machine_remove(&machine);
}

TEST(a_dropped_die_keeps_the_kernels_number)
{
    struct machine machine = machine_new(1, 3, SKYLAKE, "");

    put_for_cpus(&machine, "die_cpus", "3 3 c c 38 38");
    put_for_cpus(&machine, "die_id", "0 0 1 1 2 2");
    assert_discovered(&machine, "0.0 0.0 0.1 0.1 0.2 0.2");
    put_for_cpus(&machine, "die_id", "- - - - -1 -1");
    assert_discovered(&machine, "0.0 0.0 0.1 0.1 0.-1 0.-1");
    machine_remove(&machine);
}

/* Linux 6.9 began to number them across the machine, and units must keep their names. */
TEST(a_packages_only_die_is_die_0)
{
    struct machine machine = machine_new(2, 1, SKYLAKE, "");

    put_for_cpus(&machine, "die_cpus", "3 3 c c");
    put_for_cpus(&machine, "die_id", "0 0 1 1");
    assert_discovered(&machine, "0.0 0.0 1.0 1.0");
    machine_remove(&machine);
}

TEST(a_die_keeps_its_number_when_the_other_goes_offline)
{
    struct machine machine = machine_new(1, 2, SKYLAKE, "");

    put_for_cpus(&machine, "die_cpus", "3 3 c c");
    put_for_cpus(&machine, "die_id", "0 0 1 1");

    struct topology *before = topology_discover(machine.root, NULL);
    machine_putf(&machine, "2-3", "sys/devices/system/cpu/online");
    struct topology *after = topology_discover(machine.root, NULL);
    topology_remember(after, before);
    assert_positions(after, "0.0 0.0 0.1 0.1");
    topology_free(before);
    topology_free(after);
    machine_remove(&machine);
}

TEST(no_package_has_a_total_or_a_peak_while_a_cpu_could_be_in_any)
{
    struct machine machine = machine_with_overlap();
    struct counters *counters = counters_new((struct group_opener){ 0 }, SIZE_MAX, NULL);

    put_for_cpus(&machine, "physical_package_id", "- - -1 -1");
    machine_add_pmu(&machine, "uncore_imc_0", IMC "0,2");

    struct plan *plan = machine_plan(&machine, "[bandwidth]\nnode0.max=1 GB/s\nnode1.max=1 GB/s");
    counters_apply(counters, plan);
    assert_positions(plan->topology, "0.0 0.0 -1.0 -1.0");
    assert_null(places_within(counters_places(counters), LEVEL_PACKAGE, 0));
    assert_non_null(places_within(counters_places(counters), LEVEL_NODE, 1));
    assert_null(peaks_find(plan, LEVEL_PACKAGE, 0));
    assert_null(peaks_find(plan, LEVEL_PACKAGE, NOWHERE));

    g_autoptr(GPtrArray) channels = channels_find(counters);
    const struct channel *stray = channels->pdata[1];
    assert_string_equal(stray->name, "uncore_imc_0::cpu2");
    assert_int_equal(stray->package, NOWHERE);
    assert_int_equal(stray->node, NOWHERE);
    counters_free(counters);
    machine_remove(&machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dropped_package_keeps_the_kernels_number),
        cmocka_unit_test(packages_with_no_numbers_are_counted_off_only_if_all_are_like_that),
        cmocka_unit_test(a_dropped_die_keeps_the_kernels_number),
        cmocka_unit_test(a_packages_only_die_is_die_0),
        cmocka_unit_test(a_die_keeps_its_number_when_the_other_goes_offline),
        cmocka_unit_test(no_package_has_a_total_or_a_peak_while_a_cpu_could_be_in_any),
    };

    g_setenv("HWLOC_HIDE_ERRORS", "2", TRUE);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
