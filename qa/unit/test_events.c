/* SPECs against sysfs trees. The expected codes are the vendors' and perf_event.h's. */
#include "machine.h"
#include "perf/libpfm.h"
#include "plan/opening.h"
#include "util/each.h"

#include "test.h"

#include <errno.h>
#include <linux/perf_event.h>

static struct machine machine;

static int set_up(G_GNUC_UNUSED void **state)
{
    machine = machine_new(2, 1, 0, "");
    machine_add_pmu(&machine, "cpu",
                    "format/event=config:0-7 format/umask=config:8-15 format/inv=config:23 "
                    "format/ldlat=config1:0-15 events/slots=event=0x00,umask=0x4 "
                    "events/topdown-retiring=event=0x00,umask=0x80 events/instructions=event=0xc0");
    machine_add_pmu(&machine, "amd_df",
                    "cpumask=0,2 format/event=config:0-7,32-35,59-60 format/umask=config:8-15");
    for (int box = 0; box < 3; box++)
        machine_add_pmu(
            &machine,
            (const char *[]){ "uncore_imc_0", "uncore_imc_10", "uncore_imc_free_running_0" }[box],
            "cpumask=0,2 format/event=config:0-7 events/reads=event=4 "
            "events/reads.scale=1.2207e-4 events/reads.unit=MiB");
    machine_add_pmu(&machine, "hv_24x7",
                    "interface/cpumask=1 format/chip=config:16-31 format/domain=config:0-3 "
                    "events/PM_X=domain=1,chip=?");
    machine_add_pmu(&machine, "hisi_sccl1_ddrc0", "cpumask=0 events/flux=config=0x84");
    return 0;
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    machine_remove(&machine);
    return 0;
}

static struct plan *plan_for(const char *spec)
{
    g_autofree char *text =
        g_strconcat("[agent]\npresets=none\ncpus=0-2\n[events]\nx=", spec, NULL);

    return machine_plan(&machine, text);
}

TEST(each_spelling_gives_its_code)
{
    static const struct {
        const char *spec;
        uint64_t config, config1;
        uint32_t exclude;
        unsigned boxes;
    } rows[] = {
        { "r013c", 0x13c, 0, 0, 1 },
        { "cpu/event=0x3c,umask=0x01,inv/", 0x80013c, 0, 0, 1 },
        { "cpu/instructions,ldlat=30/k", 0xc0, 30, EXCLUDE_USER | EXCLUDE_HYPERVISOR, 1 },
        { "LLC-load-misses:u", PERF_COUNT_HW_CACHE_LL | PERF_COUNT_HW_CACHE_RESULT_MISS << 16, 0,
          EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR, 1 },
        { "cpu/cycles/k", PERF_COUNT_HW_CPU_CYCLES, 0, EXCLUDE_USER | EXCLUDE_HYPERVISOR, 1 },
        { "cpu/branch-misses/", PERF_COUNT_HW_BRANCH_MISSES, 0, 0, 1 },
        { "cpu/LLC-loads/", PERF_COUNT_HW_CACHE_LL, 0, 0, 1 },
        { "instructions:pp", PERF_COUNT_HW_INSTRUCTIONS, 0, 0, 1 },
        { "L1-icache-misses", PERF_COUNT_HW_CACHE_L1I | PERF_COUNT_HW_CACHE_RESULT_MISS << 16, 0, 0,
          1 },
        { "l1d-write-access", PERF_COUNT_HW_CACHE_L1D | PERF_COUNT_HW_CACHE_OP_WRITE << 8, 0, 0,
          1 },
        { "uncore_imc/READS/", 4, 0, 0, 2 },
        { "cs", PERF_COUNT_SW_CONTEXT_SWITCHES, 0, 0, 1 },
        { "amd_df/event=0x1c7,umask=0x38/", 0x1000038c7, 0, 0, 1 },
        { "amd_df/event=0x3000/", UINT64_C(3) << 59, 0, 0, 1 },
        { "uncore_imc/reads/", 4, 0, 0, 2 },
        { "uncore_imc_10/reads/", 4, 0, 0, 1 },
        { "hv_24x7/PM_X,chip=3/", 0x30001, 0, 0, 1 },
        { "hisi_sccl1_ddrc0/flux/", 0x84, 0, 0, 1 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        struct plan *plan = plan_for(rows[i].spec);
        const struct planned_event *event = plan->events->pdata[0];

        assert_int_equal(event->event.encodings->len, rows[i].boxes);
        for_each_item(const struct encoding, encoding, event->event.encodings) {
            assert_int_equal(encoding->config[0], rows[i].config);
            assert_int_equal(encoding->config[1], rows[i].config1);
            assert_int_equal(encoding->exclude, rows[i].exclude);
        }
        plan_free(plan);
    }
}

TEST(a_core_type_can_be_named_and_a_term_can_be_in_config3)
{
    struct machine hybrid = machine_new(1, 1, 0, "");

    machine_add_pmu(&hybrid, "cpu_core", "cpus=0 format/event=config:0-7 format/mask=config3:4-7");
    machine_add_pmu(&hybrid, "cpu_atom", "cpus=1 format/event=config:0-7");

    struct plan *plan =
        machine_plan(&hybrid, "[agent]\npresets=none\n[events]\na=cpu_core/instructions/\n"
                              "b=cpu_atom/LLC-loads/\nc=cpu_core/event=1,mask=3/\n");
    const struct encoding *found[3];
    for (unsigned i = 0; i < G_N_ELEMENTS(found); i++) {
        const GArray *encodings =
            ((const struct planned_event *)plan->events->pdata[i])->event.encodings;

        assert_int_equal(encodings->len, 1);
        found[i] = &g_array_index(encodings, struct encoding, 0);
        assert_string_equal(plan_pmu(plan, found[i])->name, i == 1 ? "cpu_atom" : "cpu_core");
    }
    assert_int_equal(found[0]->config[0],
                     PERF_COUNT_HW_INSTRUCTIONS | (uint64_t)plan_pmu(plan, found[0])->type << 32);
    assert_int_equal(found[1]->config[0],
                     PERF_COUNT_HW_CACHE_LL | (uint64_t)plan_pmu(plan, found[1])->type << 32);
    assert_int_equal(found[2]->config[3], 0x30);
    plan_free(plan);
    machine_remove(&hybrid);
}

TEST(a_bad_spec_is_explained)
{
    static const char *const rows[][2] = {
        { "cpu/event=0x100/", "does not fit in that term's 8 bits" },
        { "cpu/event=3c/", "write hexadecimal with 0x" },
        { "cpu/umsk=1/", "did you mean 'umask'?" },
        { "cpu/event=1", "not of the form" },
        { "uncore_imx/reads/", "did you mean 'uncore_imc'?" },
        { "uncore_imc/reads/u", "cannot tell privilege levels apart" },
        { "hv_24x7/PM_X/", "add ,chip=NUMBER" },
        { "cycles:x", "unknown modifier" },
        { "brnach-misses", "did you mean 'branch-misses'?" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        struct plan *plan = plan_for(rows[i][0]);
        const struct planned_event *event = plan->events->pdata[0];

        assert_int_equal(event->state, EVENT_INVALID);
        assert_contains(event->reason, "test.conf:5: ");
        assert_contains(event->reason, rows[i][1]);
        plan_free(plan);
    }
}

TEST(a_rounded_scale_becomes_whole_bytes)
{
    struct plan *plan = plan_for("uncore_imc/reads/");
    const struct planned_event *event = plan->events->pdata[0];

    assert_int_equal(event->event.shape.unit, UNIT_BYTES);
    assert_true(g_array_index(event->event.encodings, struct encoding, 0).scale == 128);
    plan_free(plan);
}

TEST(a_top_down_event_gets_slots_to_lead_it)
{
    struct plan *plan = plan_for("topdown-retiring");
    const struct planned_event *leader = plan->events->pdata[plan->events->len - 1];

    assert_int_equal(leader->source, NO_SOURCE);
    assert_int_equal(g_array_index(leader->event.encodings, struct encoding, 0).config[0], 0x400);
    plan_free(plan);
}

TEST(each_privilege_level_gets_its_own_slots)
{
    struct plan *plan = plan_for("slots:u\na=topdown-retiring:u\nb=topdown-retiring:k\n"
                                 "c=topdown-retiring\nd=r8100:k");
    const uint32_t expected[] = { EXCLUDE_USER | EXCLUDE_HYPERVISOR, 0 };

    assert_int_equal(plan->events->len, 5 + G_N_ELEMENTS(expected));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        const struct planned_event *leader = plan->events->pdata[5 + i];

        assert_int_equal(leader->source, NO_SOURCE);
        assert_int_equal(g_array_index(leader->event.encodings, struct encoding, 0).exclude,
                         expected[i]);
    }
    plan_free(plan);
}

TEST(libpfm_applies_invert_and_counter_mask)
{
    uint64_t code = 0;

    assert_true(libpfm_code("skx::UOPS_ISSUED:ANY:c=1:i=1", &code, NULL));
    assert_int_equal(code & 0xff80ffff, 0x0180010e);
}

TEST(the_opener_refuses_what_the_plan_does_not_have)
{
    const struct open_request requests[] = {
        { .cpu = 3, .count = 1 }, /* outside [agent] cpus */
        { .cpu = UINT32_MAX, .count = 1 },
        { .count = 1, .members = { { .event = 1 } } },
        { .count = 1, .members = { { .encoding = 1 } } },
    };
    struct plan *plan = plan_for("cs");

    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        struct open_result result;

        open_group(plan, &requests[i], &result);
        assert_int_equal(result.count, 1);
        assert_int_equal(result.fds[0], -EPERM);
    }
    plan_free(plan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_spelling_gives_its_code),
        cmocka_unit_test(a_core_type_can_be_named_and_a_term_can_be_in_config3),
        cmocka_unit_test(a_bad_spec_is_explained),
        cmocka_unit_test(a_rounded_scale_becomes_whole_bytes),
        cmocka_unit_test(a_top_down_event_gets_slots_to_lead_it),
        cmocka_unit_test(each_privilege_level_gets_its_own_slots),
        cmocka_unit_test(libpfm_applies_invert_and_counter_mask),
        cmocka_unit_test(the_opener_refuses_what_the_plan_does_not_have),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
