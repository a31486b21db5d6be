/* What is planned for cgroups on a machine, and which of them the settings choose. */
#include "machine.h"
#include "sources/cgroups/planning.h"
#include "sources/cgroups/settings.h"
#include "sources/numbers.h"

#include "test.h"

#define ON "[agent]\npresets = core cgroups\n"
#define SKYLAKE 85
#define ICE_LAKE 106

static struct machine machine_for(unsigned model)
{
    const struct machine machine = machine_new(1, 1, model, "Xeon");

    machine_add_pmu(&machine, "cpu",
                    "format/event=config:0-7 format/umask=config:8-15 "
                    "format/offcore_rsp=config1:0-63 events/cpu-cycles=event=0x3c");
    machine_putf(&machine, "", "sys/kernel/btf/vmlinux");
    machine_putf(&machine, "6.1.0-9-amd64", "proc/sys/kernel/osrelease");
    machine_putf(&machine, "none /sys/fs/cgroup cgroup2 rw 0 0", "proc/mounts");
    return machine;
}

static void assert_absent(const struct machine *machine, const char *reason)
{
    struct plan *plan = machine_plan(machine, ON);

    assert_int_equal(plan->parts[SOURCE_CGROUPS].state, SOURCE_ABSENT);
    assert_contains(plan->parts[SOURCE_CGROUPS].reason, reason);
    plan_free(plan);
}

TEST(a_machine_that_cannot_says_why)
{
    struct machine machine = machine_for(ICE_LAKE);

    machine_putf(&machine, "cgroup /sys/fs/cgroup/cpu cgroup rw,cpu 0 0", "proc/mounts");
    assert_absent(&machine, "cgroup v2");
    machine_putf(&machine, "5.4.0-200-generic", "proc/sys/kernel/osrelease");
    assert_absent(&machine, "Linux 5.10");
    machine_remove(&machine);
}

/* The SPEC of the one event that estimates DRAM traffic, or "". */
static void assert_dram(unsigned model, const char *configuration, const char *spec)
{
    struct machine machine = machine_for(model);
    struct plan *plan = machine_plan(&machine, configuration);
    g_autoptr(GPtrArray) events = cgroups_dram_events(plan);

    assert_int_equal(plan->parts[SOURCE_CGROUPS].state, SOURCE_WORKING);
    assert_int_equal(events->len, *spec != '\0');
    if (*spec)
        assert_contains(((const struct planned_event *)events->pdata[0])->spec, spec);
    plan_free(plan);
    machine_remove(&machine);
}

TEST(the_dram_estimate_takes_a_counter_only_where_that_makes_it_better)
{
    assert_dram(ICE_LAKE, ON, "offcore_rsp");
    assert_dram(ICE_LAKE, ON "[cgroups]\ndram = no\n", "");
    assert_dram(SKYLAKE, ON, "cache-misses");
    /* Elsewhere that event is of another cache. */
    assert_dram(0, ON, "");
}

static bool chooses(const struct plan *plan, const char *path)
{
    g_autoptr(workload_t) workload = workload_new(path);

    return cgroup_settings_choose(cgroup_settings_of(plan), workload);
}

TEST(exclude_beats_include_and_that_beats_the_default)
{
    struct machine machine = machine_for(SKYLAKE);
    struct plan *plan = machine_plan(
        &machine,
        ON "[cgroups]\ninclude = *.mount  /b.service/*\nexclude = */tmp.* /a-?.service\n");

    assert_int_equal(plan->problems->len, 0);
    assert_true(chooses(plan, "/system.slice/cron.service"));
    assert_true(chooses(plan, "/system.slice/home.mount") && chooses(plan, "/b.service/x/y"));
    assert_false(chooses(plan, "/system.slice/tmp.mount") || chooses(plan, "/a\\x2d1.service"));
    assert_false(chooses(plan, "/c.service/x"));
    plan_free(plan);

    plan = machine_plan(&machine, ON "[cgroups]\nexclude = cron.service\n");
    assert_contains(plan->problems->pdata[0], "begin 'cron.service' with / or *");
    plan_free(plan);
    machine_remove(&machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_machine_that_cannot_says_why),
        cmocka_unit_test(the_dram_estimate_takes_a_counter_only_where_that_makes_it_better),
        cmocka_unit_test(exclude_beats_include_and_that_beats_the_default),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
