/* A plan arrives whole in the other process, sources' parts and all, or not at all. */
#include "machine.h"
#include "plan/transfer.h"
#include "sources/bandwidth/peaks.h"
#include "sources/sampling/planning.h"
#include "util/descriptors.h"

#include "test.h"

#include <sys/mman.h>

static struct plan *rich_plan(void)
{
    struct machine machine = machine_new(2, 1, 0x6a, "Xeon");

    machine_add_pmu(&machine, "cpu", "format/event=config:0-7");
    machine_add_pmu(&machine, "uncore_imc_0",
                    "format/event=config:0-7 format/umask=config:8-15 cpumask=0,2");

    struct plan *plan = machine_plan(
        &machine, "[agent]\npresets = bandwidth\ncpus = 1-2\npause_group = 77\nbad line\n"
                  "[events]\ntypo = cylces\nmine = r1234:u\n"
                  "[bandwidth]\nnode1.max = 5 GB/s\nnode1.channels = *package1*\n"
                  "[sampling]\nevent = cs\nperiod = 42\n");
    machine_remove(&machine);
    return plan;
}

TEST(a_plan_says_the_same_on_the_other_side)
{
    struct plan *sent = rich_plan();
    autoclose const int file = memfd_create("plan", 0);

    assert_true(plan_write(sent, file));
    plan_free(sent);

    struct plan *plan = plan_read(file);
    const struct planned_event *typo = plan->events->pdata[0], *mine = plan->events->pdata[1];
    const struct encoding *encoding = &g_array_index(mine->event.encodings, struct encoding, 0);
    assert_false(plan->is_placeholder);
    assert_true(processor_is(&plan->topology->processor, "icx"));
    assert_int_equal(topology_cpu(plan->topology, 3)->package, 1);
    assert_true(plan_has_preset(plan, "bandwidth") && !plan_has_preset(plan, "core"));
    assert_int_equal(plan->pause_group, 77);
    assert_contains(plan->problems->pdata[0], "test.conf:5: ");

    assert_int_equal(typo->state, EVENT_INVALID);
    assert_contains(typo->reason, "test.conf:7: unknown event 'cylces'");
    assert_true(mine->is_named && mine->line == 8 && mine->source == SOURCE_COUNTERS);
    assert_int_equal(encoding->config[0], 0x1234);
    assert_string_equal(plan_pmu(plan, encoding)->name, "cpu");
    assert_true(plan_counts_on(plan, encoding, 2) && !plan_counts_on(plan, encoding, 3));

    const struct memory_plan *memory = memory_of(plan);
    const struct traffic_event *writes = &g_array_index(memory->events, struct traffic_event, 1);
    assert_contains(plan->parts[SOURCE_BANDWIDTH].reason, "Ice Lake");
    assert_true(writes->direction == DIRECTION_WRITE && writes->bytes_per_count == 64);
    encoding = &g_array_index(planned(plan, writes)->event.encodings, struct encoding, 0);
    assert_int_equal(encoding->config[0], 0x3004);
    assert_int_equal(plan_pmu(plan, encoding)->quirks.cpumask, CPUMASK_LOCAL);
    assert_string_equal(g_array_index(memory->assignments, struct assignment, 0).pattern,
                        "*package1*");
    assert_int_equal(peaks_find(plan, LEVEL_NODE, 1)->bytes_per_second, 5000000000);

    assert_int_equal(plan->parts[SOURCE_SAMPLING].state, SOURCE_WORKING);
    assert_string_equal(sampling_of(plan)->event, "cs");
    assert_int_equal(sampling_of(plan)->options.period, 42);
    assert_int_equal(sampling_of(plan)->encodings->len, 1);
    assert_null(sampling_of(plan)->companions);
    assert_null(plan->parts[SOURCE_REGIONS].details);
    plan_free(plan);
}

TEST(a_plan_that_is_cut_short_anywhere_is_refused)
{
    struct plan *sent = rich_plan();
    autoclose const int file = memfd_create("plan", 0);

    assert_true(plan_write(sent, file));
    for (off_t size = lseek(file, 0, SEEK_END); size--;) {
        assert_int_equal(ftruncate(file, size), 0);
        assert_null(plan_read(file));
    }
    plan_free(sent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_says_the_same_on_the_other_side),
        cmocka_unit_test(a_plan_that_is_cut_short_anywhere_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
