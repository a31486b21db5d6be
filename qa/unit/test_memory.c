/* Which node a channel belongs to, and where a peak comes from. */
#include "machine.h"
#include "sources/bandwidth/peaks.h"
#include "sources/bandwidth/traffic.h"
#include "util/each.h"

#include "test.h"

#include <pcp/pmapi.h>

#define MEGA UINT64_C(1000000)
#define GRANITE_RAPIDS 0xad
#define SKYLAKE 0x55

static void add_boxes(const struct machine *machine, unsigned count, const char *cpumask)
{
    for (unsigned box = 0; box < count; box++) {
        g_autofree char *name = g_strdup_printf("uncore_imc_%u", box);
        g_autofree char *files =
            g_strconcat("format/event=config:0-7 format/umask=config:8-15 cpumask=", cpumask, NULL);

        machine_add_pmu(machine, name, files);
    }
}

/* A digit for each channel's node, or '-', package by package; then the first problem. */
static void assert_nodes(const struct machine *machine, const char *configuration,
                         const char *expected, const char *problem)
{
    struct counters *counters = counters_new((struct group_opener){ 0 }, SIZE_MAX, NULL);
    struct plan *plan = machine_plan(machine, configuration);
    g_autoptr(GString) found = g_string_new(NULL);

    counters_apply(counters, plan);

    g_autoptr(GPtrArray) channels = channels_find(counters);
    for (int package = 0; package < 2; package++)
        for_each_pointer(const struct channel, channel, channels)
            if (channel->package == package)
                g_string_append_c(found,
                                  channel->node == NOWHERE ? '-' : (char)('0' + channel->node));
    assert_string_equal(found->str, expected);
    assert_int_equal(plan->problems->len, problem != NULL);
    if (problem)
        assert_contains(plan->problems->pdata[0], problem);
    counters_free(counters);
}

TEST(a_known_map_applies_only_to_its_own_shape)
{
    struct machine three = machine_new(2, 3, GRANITE_RAPIDS, "");
    struct machine short_of_boxes = machine_new(1, 3, GRANITE_RAPIDS, "");

    add_boxes(&three, 12, "0,6");
    add_boxes(&short_of_boxes, 8, "0");
    assert_nodes(&three, "", "110022110022443355443355", NULL);
    assert_nodes(&three, "[bandwidth]\nnode0.channels = uncore_imc_1?::package0*",
                 "----------00------------", NULL);
    assert_nodes(&short_of_boxes, "", "--------", NULL);
    machine_remove(&three);
    machine_remove(&short_of_boxes);
}

TEST(a_wrong_map_is_reported_and_gives_no_node_anything)
{
    struct machine machine = machine_new(2, 2, SKYLAKE, "");

    add_boxes(&machine, 2, "0,4");
    assert_nodes(&machine, "[bandwidth]\nnode0.channels = *0::package0* typo", "----",
                 "test.conf:2: 'typo' matches no channel");
    assert_nodes(&machine,
                 "[bandwidth]\nnode0.channels = *package0*\nnode1.channels = *_1::package0*",
                 "----", "test.conf:3: uncore_imc_1::package0::die0 already belongs to node0");
    assert_nodes(&machine, "[bandwidth]\nnode0.channels = uncore_imc_0*", "----", "not in node0's");
    assert_nodes(&machine, "[bandwidth]\nnode7.max = 1 GB/s", "----", "has no node7");
    assert_nodes(&machine, "[bandwidth]\nread = imc/event=1/\nbytes_per_count = 64", "",
                 "set both 'read' and 'write'");
    assert_nodes(&machine, "[bandwidth]\ntotal = imc/event=1/", "", "needs bytes_per_count");
    assert_nodes(&machine, "[bandwidth]\nbytes_per_count = 32", "----", "test.conf:2: bytes_per");
    assert_nodes(&machine, "[bandwidth]\ntotal = cs", "", "not an uncore counter");
    machine_remove(&machine);
}

TEST(meshes_that_all_name_one_cpu_belong_to_no_package)
{
    struct machine machine = machine_new(2, 1, 0, "");

    machine_add_pmu(&machine, "arm_cmn_0", "cpumask=0 events/hnf_mc_reqs=config=1");
    machine_add_pmu(&machine, "arm_cmn_1", "cpumask=0 events/hnf_mc_reqs=config=1");
    assert_nodes(&machine, "", "", NULL);
    machine_add_pmu(&machine, "arm_cmn_1", "cpumask=2");
    assert_nodes(&machine, "", "01", NULL);
    machine_remove(&machine);
}

TEST(a_partition_of_one_package_does_not_own_every_chip)
{
    struct machine machine = machine_new(1, 1, 0, "");

    machine_add_pmu(&machine, "hv_24x7",
                    "interface/cpumask=0 interface/sockets=2 interface/chipspersocket=1 "
                    "format/chip=config:16-31 events/PM_MCS01_128B_RD_DISP_PORT01=config=1 "
                    "events/PM_MCS01_128B_WR_DISP_PORT01=config=2");
    assert_nodes(&machine, "", "", NULL);
    assert_nodes(&machine, "[bandwidth]\nnode0.channels = *chip1*", "0", NULL);
    machine_remove(&machine);
}

static uint64_t peak_of(const struct machine *machine, const char *configuration, enum level level,
                        int number)
{
    struct plan *plan = machine_plan(machine, configuration);
    const struct peak *peak = peaks_find(plan, level, number);
    const uint64_t rate = peak ? peak->bytes_per_second : 0;

    plan_free(plan);
    return rate;
}

TEST(smbios_gives_a_peak_only_where_it_tells_the_channels)
{
    static const struct {
        const char *vendor, *slots;
        unsigned speed, channels; /* of the second socket */
    } rows[] = {
        { "Dell Inc.", "A1,B1,B2,B3,B4,B5,B6,B7,B8,-B9", 2400, 4 },
        { "Dell Inc.", "A1,B1,B2,-B3", 2400, 2 },
        { "Dell Inc.", "A1,B1,-B2,B5", 2400, 0 },
        { "Other", "A1,A2,B1,B2", 2400, 0 },
        { "Supermicro", "P1-DIMMA1,P2-DIMME1,P2-DIMME2,P2-DIMMF1,-P2-DIMMG1", 2400, 2 },
        { "Supermicro",
          "x|P0_Node0_Channel0_Dimm0,x|P1_Node1_Channel0_Dimm0,x|P1_Node1_Channel0_Dimm1", 2400,
          1 },
        { "AMD", "DIMM 0|P0 CHANNEL A,DIMM 0|P1 CHANNEL A,DIMM 1|P1 CHANNEL A,DIMM 0|P1 CHANNEL C",
          2400, 2 },
        { "HP", "PROC  1 DIMM  4,PROC  2 DIMM  4", 2400, 0 },
        { "Supermicro", "P1-DIMMA1,P2-DIMME1", 1600, 0 }, /* the clock, or the rate? */
        { "Supermicro", "P1-DIMMA1,P2-DIMME1", 0, 0 },
        { "Supermicro", "P1-DIMMA1", 2400, 0 },
    };
    struct machine machine = machine_new(2, 1, 0x4f, "Intel(R) Xeon(R) CPU E5-2680 v4");

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        machine_put_smbios(&machine, rows[i].vendor, rows[i].speed, rows[i].slots);
        assert_int_equal(peak_of(&machine, "", LEVEL_NODE, 1), 19200 * MEGA * rows[i].channels);
    }
    machine_remove(&machine);
}

TEST(edac_counts_two_dimms_on_a_channel_once_and_clusters_get_no_share)
{
    static const char *const labels[] = { "CPU_SrcID#0_MC#0_Chan#0_DIMM#0",
                                          "CPU_SrcID#0_MC#0_Chan#0_DIMM#1",
                                          "CPU_SrcID#0_MC#1_Chan#0_DIMM#0",
                                          "CPU_SrcID#0_MC#1_Chan#1_DIMM#0" };
    struct machine machine = machine_new(1, 2, SKYLAKE, "");

    machine_put_smbios(&machine, "HP", 2933, "PROC 1 DIMM 1,PROC 1 DIMM 2,PROC 1 DIMM 5");
    for (unsigned i = 0; i < G_N_ELEMENTS(labels); i++) {
        machine_putf(&machine, labels[i], "sys/devices/system/edac/mc/mc0/dimm%u/dimm_label", i);
        machine_putf(&machine, i < 3 ? "16384" : "0", "sys/devices/system/edac/mc/mc0/dimm%u/size",
                     i);
    }
    assert_int_equal(peak_of(&machine, "", LEVEL_PACKAGE, 0), 2933 * MEGA * 8 * 2);
    assert_int_equal(peak_of(&machine, "", LEVEL_MACHINE, 0), 2933 * MEGA * 8 * 2);
    assert_int_equal(peak_of(&machine, "", LEVEL_NODE, 0), 0);
    machine_remove(&machine);
}

TEST(a_cluster_gets_nothing_of_a_neighbour_whose_cpus_are_offline)
{
    struct machine clusters = machine_new(1, 2, SKYLAKE, "");
    struct machine sockets = machine_new(2, 1, SKYLAKE, "");

    add_boxes(&clusters, 2, "0");
    add_boxes(&sockets, 2, "0");
    machine_take_last_node_offline(&clusters, 1, "11 10");
    machine_take_last_node_offline(&sockets, 1, "21 10");
    machine_put_smbios(&clusters, "Supermicro", 2400, "P1-DIMMA1,P1-DIMMD1");
    assert_nodes(&clusters, "", "--", NULL);
    assert_nodes(&sockets, "", "00", NULL);
    assert_int_equal(peak_of(&clusters, "", LEVEL_NODE, 0), 0);
    assert_int_equal(peak_of(&clusters, "[bandwidth]\nnode0.max = 1 GB/s", LEVEL_PACKAGE, 0),
                     19200 * MEGA * 2);
    machine_remove(&clusters);
    machine_remove(&sockets);
}

TEST(the_configuration_comes_before_pcps_file_and_that_before_firmware)
{
    struct machine machine = machine_new(2, 1, 0, "");

    machine_put(&machine, "proc/device-tree/nest-ima/dimm", "\0\0\x32\0", 4);
    machine_putf(&machine, "Version:1.0\nnode0:1024\nnode1:1024", "%s/linux/bandwidth.conf",
                 pmGetConfig("PCP_PMDAS_DIR"));
    assert_int_equal(peak_of(&machine, "", LEVEL_NODE, 1), 12800 * MEGA * 4);
    assert_int_equal(peak_of(&machine, "[bandwidth]\nnode1.dimms=8", LEVEL_NODE, 1),
                     12800 * MEGA * 8);

    machine_putf(&machine, "Version:1.0\r\n# node0:5\r\nnode1:40960\r", "%s/linux/bandwidth.conf",
                 pmGetConfig("PCP_PMDAS_DIR"));
    assert_int_equal(peak_of(&machine, "", LEVEL_NODE, 1), UINT64_C(40) << 30);
    assert_int_equal(peak_of(&machine, "[bandwidth]\nnode1.max=1 GB/s", LEVEL_MACHINE, 0),
                     (1000 + 4 * 12800) * MEGA);
    machine_remove(&machine);
}

static void assert_reason(const struct machine *machine, const char *configuration,
                          enum level level, int number, const char *expected)
{
    struct plan *plan = machine_plan(machine, configuration);
    const char *reason = peaks_why_missing(plan, level, number);

    assert_int_equal(peaks_find(plan, level, number) == NULL, *expected != '\0');
    assert_int_equal(*reason != '\0', *expected != '\0');
    assert_contains(reason, expected);
    plan_free(plan);
}

TEST(a_missing_peak_has_its_cause_and_a_fix_that_works)
{
    static const struct {
        const char *vendor, *slots;
        unsigned speed;
        const char *cause;
    } rows[] = {
        { "HP", "-PROC 1 DIMM 1", 2400, "describes no DIMMs" },
        { "HP", "-PROC 1 DIMM 1,PROC 1 DIMM 4", 2400,
          "'PROC 1 DIMM 4', or from EDAC, which needs the module sb_edac" },
        { "HP", "\033[2J\xff\n4", 2400, "such as '?[2J??4'" },
        { "Dell Inc.", "A1,B1,-B2,B5", 2400, "not filled in order" },
        { "Supermicro", "P1-DIMMA1,P2-DIMME1", 1600, "MHz or MT/s, for the DIMM 'P1-DIMMA1'" },
        { "Supermicro", "P1-DIMMA1,P2-DIMME1", 0, "no configured speed" },
        { "Supermicro", "P1-DIMMA1", 2400, "1 socket with memory, but the kernel has 2" },
    };
    struct machine machine = machine_new(2, 1, 0x4f, "Intel(R) Xeon(R) CPU E5-2680 v4");

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        machine_put_smbios(&machine, rows[i].vendor, rows[i].speed, rows[i].slots);
        for (enum level level = LEVEL_NODE; level <= LEVEL_MACHINE; level++)
            assert_reason(&machine, "", level, 1, rows[i].cause);
    }
    for (enum level level = LEVEL_NODE; level <= LEVEL_MACHINE; level++) {
        assert_reason(&machine, "[bandwidth]\nnode0.max=1 GB/s", level, 1, "set nodeN.max");
        assert_reason(&machine, "[bandwidth]\nnode0.max=1 GB/s\nnode1.max=1 GB/s", level, 1, "");
        assert_reason(&machine, "[agent]\npresets=software", level, 1, "not among the presets");
    }
    machine_remove(&machine);
}

TEST(a_node_without_its_packages_peak_is_told_why)
{
    struct machine machine = machine_new(1, 2, SKYLAKE, "");

    machine_put_smbios(&machine, "Supermicro", 2400, "P1-DIMMA1,P1-DIMMD1");
    assert_reason(&machine, "", LEVEL_PACKAGE, 0, "");
    assert_reason(&machine, "", LEVEL_NODE, 0, "divided among several nodes; set nodeN.max");
    machine_take_last_node_offline(&machine, 1, "11 10");
    assert_reason(&machine, "", LEVEL_NODE, 0, "a node whose CPUs are all offline");
    machine_remove(&machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_known_map_applies_only_to_its_own_shape),
        cmocka_unit_test(a_wrong_map_is_reported_and_gives_no_node_anything),
        cmocka_unit_test(meshes_that_all_name_one_cpu_belong_to_no_package),
        cmocka_unit_test(a_partition_of_one_package_does_not_own_every_chip),
        cmocka_unit_test(smbios_gives_a_peak_only_where_it_tells_the_channels),
        cmocka_unit_test(edac_counts_two_dimms_on_a_channel_once_and_clusters_get_no_share),
        cmocka_unit_test(a_cluster_gets_nothing_of_a_neighbour_whose_cpus_are_offline),
        cmocka_unit_test(the_configuration_comes_before_pcps_file_and_that_before_firmware),
        cmocka_unit_test(a_missing_peak_has_its_cause_and_a_fix_that_works),
        cmocka_unit_test(a_node_without_its_packages_peak_is_told_why),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
