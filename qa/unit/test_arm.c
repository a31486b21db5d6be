/* Which of Arm's events are refused, on cores and kernels that QEMU does not offer. */
#include "machine.h"
#include "util/each.h"

#include "test.h"

#define OLD_DRIVER "format/event=config:0-15 events/inst_retired=event=0x0008"
#define DRIVER OLD_DRIVER " caps/slots=0x00000000 format/rdpmc=config1:1"

/* The PMUs that count `spec`, each followed by a space; or if none does, part of the reason. */
static void assert_counted(const struct machine *machine, const char *spec, const char *pmus,
                           const char *reason)
{
    g_autofree char *configuration =
        g_strconcat("[agent]\npresets = none\n[events]\nmine = ", spec, NULL);
    struct plan *plan = machine_plan(machine, configuration);
    const struct planned_event *event = plan->events->pdata[0];
    g_autoptr(GString) found = g_string_new(NULL);

    for_each_item(const struct encoding, encoding, event->event.encodings)
        g_string_append_printf(found, "%s ", plan_pmu(plan, encoding)->name);
    assert_string_equal(found->str, pmus);
    assert_int_equal(event->state, reason ? EVENT_UNSUPPORTED : EVENT_COUNTING);
    assert_true(event->event.has_shape);
    if (reason)
        assert_contains(event->reason, reason);
    plan_free(plan);
}

TEST(a_core_type_that_lacks_an_event_is_no_member)
{
    struct machine machine = machine_new(1, 1, 0, "");

    machine_add_pmu(&machine, "armv8_cortex_a55", "cpus=0 " DRIVER);
    machine_add_pmu(&machine, "armv9_cortex_x2", "cpus=1 events/stall_slot=event=0x003f " DRIVER);
    assert_counted(&machine, "r8", "armv8_cortex_a55 armv9_cortex_x2 ", NULL);
    assert_counted(&machine, "r3f", "armv9_cortex_x2 ", NULL);
    assert_counted(&machine, "cpu/event=0x3f/", "armv9_cortex_x2 ", NULL);
    assert_counted(&machine, "stall_slot:u", "armv9_cortex_x2 ", NULL);
    assert_counted(&machine, "armv8_cortex_a55/stall_slot/", "", "not have event 0x3f, stall_slot");
    assert_counted(&machine, "r10017", "", "not have event 0x17");
    machine_remove(&machine);
}

TEST(only_what_the_kernel_would_have_listed_is_refused)
{
    struct machine machine = machine_new(1, 1, 0, "");

    machine_add_pmu(&machine, "armv8_pmuv3_0", "cpus=0-1 " OLD_DRIVER);
    assert_counted(&machine, "r17", "", "not have event 0x17");
    assert_counted(&machine, "r3f", "armv8_pmuv3_0 ", NULL);
    assert_counted(&machine, "r4005", "armv8_pmuv3_0 ", NULL);

    machine_add_pmu(&machine, "armv8_pmuv3_0", "caps/slots=0x00000000");
    assert_counted(&machine, "r3f", "", "not have event 0x3f");
    assert_counted(&machine, "r4005", "", "not have event 0x4005");
    assert_counted(&machine, "r400c", "armv8_pmuv3_0 ", NULL);

    machine_add_pmu(&machine, "armv8_pmuv3_0", DRIVER);
    assert_counted(&machine, "r400c", "", "not have event 0x400c");
    assert_counted(&machine, "r40", "armv8_pmuv3_0 ", NULL);
    assert_counted(&machine, "r8002", "armv8_pmuv3_0 ", NULL);
    machine_remove(&machine);
}

TEST(another_kind_of_pmu_keeps_the_same_codes)
{
    struct machine machine = machine_new(1, 1, 0, "");

    machine_add_pmu(&machine, "apple_icestorm_pmu", "cpus=0-1 " DRIVER);
    assert_counted(&machine, "r17", "apple_icestorm_pmu ", NULL);
    machine_remove(&machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_core_type_that_lacks_an_event_is_no_member),
        cmocka_unit_test(only_what_the_kernel_would_have_listed_is_refused),
        cmocka_unit_test(another_kind_of_pmu_keeps_the_same_codes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
