/* AMD's data fabrics, under each way in which Linux has filled in their PMUs' cpumask. */
#include "machine.h"
#include "plan/planner.h"
#include "sources/bandwidth/channels.h"
#include "sources/bandwidth/peaks.h"
#include "sources/list.h"
#include "util/each.h"

#include "test.h"

#define NAPLES "23\nmodel\t: 1"
#define GENOA "25\nmodel\t: 17"
#define VENICE "26\nmodel\t: 80"
#define ONE_FABRIC "topoext perfctr_nb"
#define SEVERAL_FABRICS "extd_apicid amd_dcm topoext perfctr_nb"

#define TOO_FEW "67d27727854d"
#define TOO_MANY "57e11990f45f"
#define CHANNEL_PEAK UINT64_C(38400000000) /* at 4800 MT/s */

static struct machine epyc_new(unsigned packages, unsigned nodes, const char *family_and_model,
                               const char *flags)
{
    const struct machine machine = machine_new(packages, nodes, 0, "");
    /* A real line of flags is longer than any buffer that seems generous. */
    g_autofree char *cpuinfo = g_strdup_printf(
        "processor\t: 0\nvendor_id\t: AuthenticAMD\ncpu family\t: %s\nmodel name\t: AMD EPYC 0000\n"
        "flags\t\t: fpu %2000s\n",
        family_and_model, flags);

    machine_putf(&machine, cpuinfo, "proc/cpuinfo");
    machine_put_smbios(&machine, "Vendor", 4800, "DIMM 1");
    return machine;
}

static void put_fabric(const struct machine *machine, const char *cpumask)
{
    g_autofree char *files = g_strconcat(
        "format/event=config:0-7,32-37 format/umask=config:8-15,24-27 cpumask=", cpumask, NULL);

    machine_add_pmu(machine, "amd_df", files);
}

/* `cpumasks` has a word for each controller. */
static void put_controllers(const struct machine *machine, const char *cpumasks)
{
    g_auto(GStrv) words = g_strsplit(cpumasks, " ", -1);

    for (unsigned i = 0; words[i]; i++) {
        g_autofree char *name = g_strdup_printf("amd_umc_%u", i);
        g_autofree char *files = g_strconcat(
            "format/event=config:0-7 format/rdwrmask=config:8-9 cpumask=", words[i], NULL);

        machine_add_pmu(machine, name, files);
    }
}

/* Takes the plan. The machine's peak is `peak_channels` channels' worth. */
static void assert_planned(struct plan *plan, unsigned channels, unsigned peak_channels,
                           const char *reason)
{
    struct counters *counters = counters_new((struct group_opener){ 0 }, SIZE_MAX, NULL);

    counters_apply(counters, plan);

    g_autoptr(GPtrArray) found = channels_find(counters);
    const struct peak *peak = peaks_find(plan, LEVEL_MACHINE, 0);
    assert_int_equal(found->len, channels);
    assert_int_equal(peak ? peak->bytes_per_second : 0, peak_channels * CHANNEL_PEAK);
    assert_int_equal(plan->parts[SOURCE_BANDWIDTH].state,
                     channels ? SOURCE_WORKING : SOURCE_ABSENT);
    if (reason)
        assert_contains(plan->parts[SOURCE_BANDWIDTH].reason, reason);
    else
        assert_null(strstr(plan->parts[SOURCE_BANDWIDTH].reason, "commit"));
    counters_free(counters);
}

/* On how many units an event under [events] is counted. With none, there is that reason. */
static void assert_units(const struct machine *machine, const char *spec, unsigned units,
                         const char *reason)
{
    g_autofree char *configuration =
        g_strconcat("[agent]\npresets = none\n[events]\nmine = ", spec, NULL);
    struct plan *plan = machine_plan(machine, configuration);
    const struct planned_event *event = plan->events->pdata[0];
    unsigned found = 0;

    for_each_item(const struct encoding, encoding, event->event.encodings)
        for_each_item(const struct cpu, cpu, plan->topology->cpus)
            found += plan_counts_on(plan, encoding, cpu->id);
    assert_int_equal(found, units);
    assert_int_equal(event->state, units ? EVENT_COUNTING : EVENT_UNSUPPORTED);
    if (!units)
        assert_contains(event->reason, reason);
    plan_free(plan);
}

TEST(one_context_for_four_dies_gives_no_value)
{
    struct machine machine = epyc_new(2, 4, NAPLES, SEVERAL_FABRICS);
    /* With memory interleaved across a socket's dies, only the flag shows them. */
    struct machine interleaved = epyc_new(2, 1, NAPLES, SEVERAL_FABRICS);

    put_fabric(&machine, "0,8");
    put_fabric(&interleaved, "0,2");
    assert_planned(machine_plan(&machine, ""), 0, 0, TOO_FEW);
    assert_planned(machine_plan(&interleaved, ""), 0, 0, TOO_FEW);
    assert_planned(machine_plan(&machine, "[bandwidth]\ntotal=amd_df/event=7/\nbytes_per_count=64"),
                   0, 0, TOO_FEW);
    assert_units(&machine, "amd_df/event=7/", 0, TOO_FEW);

    put_fabric(&machine, "0,2,4,6,8,10,12,14");
    assert_planned(machine_plan(&machine, ""), 16, 0, NULL);
    assert_units(&machine, "amd_df/event=7/", 8, NULL);
    machine_remove(&machine);
    machine_remove(&interleaved);
}

TEST(one_context_for_two_io_dies_gives_neither_traffic_nor_a_peak)
{
    struct machine machine = epyc_new(1, 2, VENICE, SEVERAL_FABRICS);

    put_controllers(&machine, "0 0");
    assert_planned(machine_plan(&machine, ""), 0, 0, TOO_FEW);
    assert_units(&machine, "amd_umc/event=0/", 0, TOO_FEW);
    put_controllers(&machine, "0 0 2 2");
    assert_planned(machine_plan(&machine, ""), 4, 4, NULL);
    machine_remove(&machine);
}

TEST(of_a_context_for_each_core_die_one_is_used)
{
    struct machine machine = epyc_new(2, 2, GENOA, ONE_FABRIC);

    put_fabric(&machine, "0,2,4,6");
    assert_planned(machine_plan(&machine, ""), 2 * 12, 0, TOO_MANY);
    assert_units(&machine, "amd_df/event=7/", 2, NULL);

    /* Three controllers in the first socket and two in the second, each there twice. */
    put_controllers(&machine, "0 0 0 2 2 2 4 4 6 6");
    assert_planned(machine_plan(&machine, ""), 5, 5, TOO_MANY);
    assert_units(&machine, "amd_umc/event=0/", 5, NULL);
    assert_units(&machine, "amd_umc_3/event=0/", 0, TOO_MANY);
    machine_remove(&machine);
}

TEST(contexts_that_could_be_for_either_io_die_give_no_value)
{
    struct machine machine = epyc_new(1, 4, VENICE, SEVERAL_FABRICS);

    put_controllers(&machine, "0 2 4 6");
    assert_planned(machine_plan(&machine, ""), 0, 0, TOO_MANY);
    machine_remove(&machine);
}

TEST(a_socket_with_memory_and_no_controllers_leaves_no_total)
{
    struct machine machine = epyc_new(2, 1, GENOA, ONE_FABRIC);

    put_controllers(&machine, "0 0");
    machine_putf(&machine, "0-1", "sys/devices/system/node/has_memory");
    assert_planned(machine_plan(&machine, ""), 0, 0, "came online after");
    machine_putf(&machine, "0", "sys/devices/system/node/has_memory");
    assert_planned(machine_plan(&machine, ""), 2, 0, NULL);
    machine_remove(&machine);
}

TEST(a_right_kernel_keeps_its_values)
{
    struct machine four_nodes = epyc_new(2, 4, GENOA, ONE_FABRIC);
    struct machine one_die = epyc_new(1, 1, NAPLES, ONE_FABRIC);

    put_fabric(&four_nodes, "0,8");
    put_controllers(&four_nodes, "0 0 0 8 8 8");
    put_fabric(&one_die, "0");
    assert_planned(machine_plan(&four_nodes, ""), 6, 6, NULL);
    assert_planned(machine_plan(&one_die, ""), 2, 0, NULL);
    machine_remove(&four_nodes);
    machine_remove(&one_die);
}

TEST(a_right_kernel_keeps_its_values_with_dies_or_sockets_offline)
{
    struct machine dies = epyc_new(1, 2, NAPLES, SEVERAL_FABRICS);
    struct machine sockets = epyc_new(2, 1, GENOA, ONE_FABRIC);
    struct config *config = config_load(source_part_types(), "/nonexistent", false);

    put_fabric(&dies, "0,2");

    struct plan *earlier = machine_plan(&dies, "");
    put_fabric(&dies, "0");
    machine_take_last_node_offline(&dies, 1, "16 10");
    assert_planned(planner_run(config, dies.root, earlier, VENDOR_WAIT, NULL), 2, 0, NULL);
    assert_planned(machine_plan(&dies, ""), 2, 0, NULL);

    put_controllers(&sockets, "0 0  ");
    machine_take_last_node_offline(&sockets, 1, "32 10");
    assert_planned(machine_plan(&sockets, ""), 2, 2, NULL);
    plan_free(earlier);
    config_free(config);
    machine_remove(&dies);
    machine_remove(&sockets);
}

TEST(what_is_offline_does_not_hide_a_wrong_kernel)
{
    struct machine dies = epyc_new(1, 4, NAPLES, SEVERAL_FABRICS);
    struct machine sockets = epyc_new(2, 1, NAPLES, SEVERAL_FABRICS);

    put_fabric(&dies, "0");
    put_fabric(&sockets, "0");
    machine_take_last_node_offline(&dies, 3, "16 16 16 10");
    machine_take_last_node_offline(&sockets, 1, "32 10");
    assert_planned(machine_plan(&dies, ""), 0, 0, TOO_FEW);
    assert_planned(machine_plan(&sockets, ""), 0, 0, TOO_FEW);
    machine_remove(&dies);
    machine_remove(&sockets);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_context_for_four_dies_gives_no_value),
        cmocka_unit_test(one_context_for_two_io_dies_gives_neither_traffic_nor_a_peak),
        cmocka_unit_test(of_a_context_for_each_core_die_one_is_used),
        cmocka_unit_test(contexts_that_could_be_for_either_io_die_give_no_value),
        cmocka_unit_test(a_socket_with_memory_and_no_controllers_leaves_no_total),
        cmocka_unit_test(a_right_kernel_keeps_its_values),
        cmocka_unit_test(a_right_kernel_keeps_its_values_with_dies_or_sockets_offline),
        cmocka_unit_test(what_is_offline_does_not_hide_a_wrong_kernel),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
