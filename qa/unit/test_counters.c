/* Groups and lanes: how they are formed, split, starved, reopened and paused. */
#include "fake/kernel.h"
#include "machine.h"
#include "util/each.h"

#include "test.h"

#define SEED 20270102
#define EVENTS "[agent]\npresets = none\n[events]\n"
#define FOUR EVENTS "a = r1\nb = r2\nc = r3\nd = r4\n"
#define SIX FOUR "e = r5\nf = r6\n"

static struct counters *counters;
static uint64_t tend_at;

static int set_up(void **state)
{
    (void)state;
    counters = counters_new(kernel_opener(&counters), SIZE_MAX, NULL);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    counters_free(counters);
    kernel_reset();
    return 0;
}

static void adopt(struct plan *plan)
{
    counters_apply(counters, plan);
    tend_at = counters_tend(counters);
}

static void configure(const char *text)
{
    adopt(machine_plan(kernel_machine(), text));
}

/* Lets time pass, tending when the agent would. */
static void run(uint64_t length)
{
    for (uint64_t time = 0; time < length; time += KERNEL_TICK) {
        kernel_tick();
        if (clock_now() >= tend_at || counters_round(counters)->found_work)
            tend_at = counters_tend(counters);
    }
}

static const struct counter *counter_of(const char *name, unsigned cpu)
{
    counters_begin_round(counters);
    return series_counter(counters_series(counters, name),
                          places_cpu(counters_places(counters), cpu));
}

static enum event_state state_of(const char *name)
{
    counters_begin_round(counters);
    return series_state(counters_series(counters, name), NULL);
}

static bool share_a_group(const char *one, const char *other)
{
    return counter_of(one, 0)->group && counter_of(one, 0)->group == counter_of(other, 0)->group;
}

/* Runs for a while, over which the event must count `rate` in each nanosecond, with no restart. */
static void assert_rate(const char *name, unsigned cpu, uint64_t rate)
{
    const uint64_t length = 6 * SECOND;
    const struct counter before = *counter_of(name, cpu);

    run(length);

    const struct counter *after = counter_of(name, cpu);
    assert_int_equal(after->status, COUNTER_COUNTING);
    assert_int_equal(counter_restarted_at(after), counter_restarted_at(&before));
    assert_in_range(counter_value(after) - counter_value(&before), rate * length / 100 * 98,
                    rate * length / 100 * 102);
}

TEST(a_round_that_has_woken_many_cpus_reads_all_of_each_at_once)
{
    g_autoptr(GString) text = g_string_new(EVENTS);
    const unsigned groups = 60;

    for (unsigned i = 0; i < groups * KERNEL_COUNTERS; i++)
        g_string_append_printf(text, "e%u = r1\n", i);
    configure(text->str);
    run(KERNEL_TICK);
    for (kernel.wake_time = 0; kernel.wake_time <= 200 * MICROSECOND;
         kernel.wake_time += 200 * MICROSECOND) {
        kernel.wakes = kernel.reads = 0;
        counters_begin_round(counters);
        for_each_pointer(const struct planned_event, event, counters_plan(counters)->events)
            series_state(counters_series(counters, event->name), NULL);
        assert_int_equal(kernel.reads, groups * KERNEL_CPUS);
        if (kernel.wake_time)
            assert_in_range(kernel.wakes, KERNEL_CPUS, groups);
        else
            assert_in_range(kernel.wakes, groups * KERNEL_CPUS - 1, groups * KERNEL_CPUS);
    }
}

TEST(tending_yields_after_a_slow_cpu_and_goes_on_with_the_next)
{
    configure(SIX);
    run(2 * SECOND);
    while (clock_now() < tend_at)
        kernel_tick();
    kernel.wake_time = 30 * MILLISECOND;
    kernel.awake_cpu = KERNEL_CPUS;
    kernel.wakes = 0;
    assert_true(counters_tend(counters) <= clock_now());
    assert_int_equal(kernel.wakes, 1);
    counters_tend(counters);
    assert_int_equal(kernel.wakes, 2);
    assert_true(counters_tend(counters) > clock_now());
}

TEST(groups_are_as_large_as_the_pmu_allows_and_take_turns)
{
    configure(SIX "faults = page-faults\nswitches = cs\n");
    assert_int_equal(counter_of("a", 0)->group->size, KERNEL_COUNTERS);
    assert_true(share_a_group("e", "f") && share_a_group("faults", "switches"));
    run(SECOND);
    assert_rate("a", 0, 1);
    assert_rate("f", 1, 6);
    assert_rate("faults", 1, 1);
}

TEST(cycles_stay_beside_the_instructions_of_their_privilege_level)
{
    configure(EVENTS
              "k = r3c:k\na = r1\nu = r3c:u\nall = r3c\nui = rc0:u\nki = rc0:k\nalli = rc0\n");
    assert_true(share_a_group("u", "ui") && share_a_group("k", "ki") &&
                share_a_group("all", "alli"));
}

TEST(an_event_that_the_pmu_lacks_costs_the_others_nothing)
{
    configure(EVENTS "a = r1\nlacking = r99\nb = r2\n");
    assert_int_equal(state_of("lacking"), EVENT_UNSUPPORTED);
    assert_true(share_a_group("a", "b"));
}

TEST(a_group_that_never_runs_is_split_on_that_cpu_alone)
{
    kernel.pinned[1] = 1;
    configure(FOUR);
    run(SECOND);
    assert_int_equal(counter_of("a", 0)->group->size, 4);
    assert_int_equal(counter_of("a", 1)->group->size, 3);
    assert_rate("d", 1, 4);
    assert_int_equal(counters_series(counters, "d")->gaps.missed, 0);
}

TEST(starvation_is_a_gap_and_the_group_is_whole_again_after_it)
{
    configure(FOUR);
    run(SECOND);
    assert_int_equal(state_of("a"), EVENT_COUNTING);
    kernel.pinned[1] = KERNEL_COUNTERS;
    for (int second = 0; second < 10; second++) {
        run(SECOND);
        assert_int_equal(state_of("a"), EVENT_STARVED);
    }
    assert_int_equal(counter_of("a", 0)->status, COUNTER_COUNTING);

    kernel.pinned[1] = 0;
    for (int second = 0; second < 3; second++) {
        run(SECOND);
        state_of("a");
    }
    assert_int_equal(counter_of("a", 1)->group->size, 4);
    assert_true(counter_value(counter_of("a", 1)) <= 3 * SECOND);
    assert_in_range(counters_series(counters, "a")->gaps.missed, 9 * SECOND, 11 * SECOND);
    assert_rate("a", 1, 1);
}

TEST(an_outage_has_its_length_wherever_a_slow_clients_fetch_falls_in_it)
{
    const uint64_t outage = 3200 * MILLISECOND;

    configure(FOUR);
    for (uint64_t fetch_at = 0; fetch_at < outage; fetch_at += 40 * MILLISECOND) {
        for (int i = 0; i < 8; i++) {
            run(5 * SECOND);
            state_of("a");
        }

        const uint64_t before = counters_series(counters, "a")->gaps.missed;
        run(5 * SECOND - fetch_at);
        kernel.pinned[1] = KERNEL_COUNTERS;
        run(fetch_at);
        state_of("a");
        run(outage - fetch_at);
        kernel.pinned[1] = 0;
        run(5 * SECOND - (outage - fetch_at));
        state_of("a");
        assert_in_range(counters_series(counters, "a")->gaps.missed - before, outage / 100 * 85,
                        outage / 100 * 120);
    }
}

TEST(counters_that_have_the_pmu_to_themselves_are_not_read_unasked)
{
    configure(FOUR);
    run(SECOND);

    const unsigned reads = kernel.reads;
    run(10 * SECOND);
    assert_int_equal(kernel.reads, reads);
    assert_int_equal(tend_at, NEVER);
}

TEST(a_reload_loses_no_count_and_reopens_only_the_lanes_that_change)
{
    configure(EVENTS "a = r1\nfaults = page-faults\n");
    run(SECOND);

    const unsigned opens = kernel.opens;
    configure(EVENTS "b = r2\na = r1\nfaults = page-faults\n");
    assert_int_equal(kernel.opens - opens, 2 * KERNEL_CPUS);
    run(SECOND);
    assert_int_equal(counter_value(counter_of("a", 0)), 2 * SECOND);
    assert_int_equal(counter_value(counter_of("b", 0)), 2 * SECOND);
    configure(EVENTS);
    assert_int_equal(kernel.open_now, 0);
}

TEST(a_cpu_that_was_offline_keeps_its_counts_and_is_opened_again)
{
    configure(FOUR);
    run(SECOND);
    kernel.offline[1] = true;
    run(SECOND);
    kernel.offline[1] = false;
    assert_int_equal(counter_value(counter_of("b", 1)), 2 * SECOND);
    assert_true(counters_round(counters)->found_dead);
    configure(FOUR);
    assert_false(counters_round(counters)->found_dead);
    run(SECOND);
    assert_int_equal(counter_value(counter_of("b", 1)), 4 * SECOND);
}

TEST(a_pause_closes_only_hardware_and_is_a_gap)
{
    configure(FOUR "faults = page-faults\n");
    run(SECOND);
    counters_set_paused(counters, PAUSE_ALL, "lent");
    assert_int_equal(kernel.open_now, KERNEL_CPUS);
    run(3 * SECOND);
    assert_int_equal(state_of("a"), EVENT_PAUSED);
    counters_set_paused(counters, PAUSE_NONE, "");
    counters_tend(counters);
    run(SECOND);
    assert_int_equal(counter_value(counter_of("a", 0)), SECOND);
    assert_int_equal(counter_value(counter_of("faults", 0)), 5 * SECOND);
    assert_in_range(counters_series(counters, "a")->gaps.missed, 3 * SECOND,
                    3 * SECOND + KERNEL_TICK);
}

TEST(when_descriptors_run_out_the_configurations_events_go_without)
{
    counters_free(counters);
    counters = counters_new(kernel_opener(&counters), (size_t)2 * (KERNEL_CPUS + 1), NULL);

    struct plan *plan = machine_plan(kernel_machine(), EVENTS "a = r1\nb = r2\nbuilt_in = r3\n");
    ((struct planned_event *)plan->events->pdata[2])->line = 0;
    adopt(plan);
    assert_true(share_a_group("a", "built_in"));
    assert_int_equal(state_of("b"), EVENT_FAILED);
}

/* The events from `first` on are one bundle. */
static void configure_bundle(const char *text, unsigned first)
{
    struct plan *plan = machine_plan(kernel_machine(), text);

    assert_true(plan_bundle(plan, first));
    adopt(plan);
}

TEST(a_bundle_has_one_group_and_one_scale)
{
    configure_bundle(SIX, 3);
    run(SECOND + 3 * KERNEL_TICK);
    assert_true(share_a_group("a", "c") && share_a_group("d", "f") && !share_a_group("c", "d"));
    assert_int_equal(counter_value(counter_of("d", 0)) * 6 / 4 / 10,
                     counter_value(counter_of("f", 0)) / 10);
}

TEST(a_bundle_starves_rather_than_split_and_runs_once_it_fits)
{
    kernel.pinned[0] = 2;
    configure_bundle(FOUR, 1);
    for (int second = 0; second < 5; second++) {
        run(SECOND);
        state_of("b");
    }
    assert_int_equal(counter_of("b", 0)->group->size, 3);
    assert_int_equal(state_of("d"), EVENT_STARVED);
    assert_rate("a", 0, 1);
    kernel.pinned[0] = 0;
    run(SECOND);
    state_of("d");
    run(SECOND);
    assert_rate("d", 0, 4);
}

TEST(a_bundle_that_cannot_be_whole_is_not_opened_at_all)
{
    configure_bundle(SIX, 1);
    assert_int_equal(state_of("b"), EVENT_FAILED);
    assert_int_equal(kernel.open_now, KERNEL_CPUS);
    configure_bundle(EVENTS "a = r1\nb = r2\nlacking = r99\n", 1);
    assert_int_equal(state_of("b"), EVENT_UNSUPPORTED);
    assert_int_equal(kernel.open_now, KERNEL_CPUS);

    struct plan *plan = machine_plan(kernel_machine(), EVENTS "a = r1\nfaults = page-faults\n");
    assert_false(plan_bundle(plan, 0));
    plan_free(plan);
}

TEST(a_bundle_is_not_cut_where_a_request_is_full)
{
    g_autoptr(GString) text = g_string_new(EVENTS);

    for (int i = 0; i < GROUP_LIMIT + 1; i++)
        g_string_append_printf(text, "e%d = cs\n", i);
    configure_bundle(text->str, GROUP_LIMIT - 2);
    assert_true(share_a_group("e248", "e250"));
}

TEST(through_any_reloads_and_contention_no_count_is_made_up_and_all_recover)
{
    static const char *const texts[] = { FOUR, SIX, EVENTS "d = r4\n", SIX "g = r7\nh = r8\n" };
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);

    configure(FOUR);
    for (int step = 0; step < 150; step++) {
        const struct counter before = *counter_of("d", 0);
        const uint64_t length = (uint64_t)g_rand_int_range(random, 100, 300) * KERNEL_TICK;

        if (g_rand_boolean(random))
            kernel.pinned[0] = (unsigned)g_rand_int_range(random, 0, KERNEL_COUNTERS + 1);
        else
            configure(texts[g_rand_int_range(random, 0, G_N_ELEMENTS(texts))]);
        run(length);

        /* Either end may be waiting for a turn. */
        const struct counter *after = counter_of("d", 0);
        if (before.status == COUNTER_COUNTING && after->status == COUNTER_COUNTING &&
            counter_restarted_at(&before) == counter_restarted_at(after))
            assert_in_range(counter_value(after) - counter_value(&before), 4 * length - SECOND,
                            4 * length + SECOND);
    }
    kernel.pinned[0] = 0;
    for (int second = 0; second < 3; second++) {
        run(SECOND);
        state_of("d");
    }
    assert_rate("d", 0, 4);
}

#define ON_KERNEL(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_KERNEL(groups_are_as_large_as_the_pmu_allows_and_take_turns),
        ON_KERNEL(a_round_that_has_woken_many_cpus_reads_all_of_each_at_once),
        ON_KERNEL(tending_yields_after_a_slow_cpu_and_goes_on_with_the_next),
        ON_KERNEL(cycles_stay_beside_the_instructions_of_their_privilege_level),
        ON_KERNEL(an_event_that_the_pmu_lacks_costs_the_others_nothing),
        ON_KERNEL(a_group_that_never_runs_is_split_on_that_cpu_alone),
        ON_KERNEL(starvation_is_a_gap_and_the_group_is_whole_again_after_it),
        ON_KERNEL(an_outage_has_its_length_wherever_a_slow_clients_fetch_falls_in_it),
        ON_KERNEL(counters_that_have_the_pmu_to_themselves_are_not_read_unasked),
        ON_KERNEL(a_reload_loses_no_count_and_reopens_only_the_lanes_that_change),
        ON_KERNEL(a_cpu_that_was_offline_keeps_its_counts_and_is_opened_again),
        ON_KERNEL(a_pause_closes_only_hardware_and_is_a_gap),
        ON_KERNEL(when_descriptors_run_out_the_configurations_events_go_without),
        ON_KERNEL(a_bundle_has_one_group_and_one_scale),
        ON_KERNEL(a_bundle_starves_rather_than_split_and_runs_once_it_fits),
        ON_KERNEL(a_bundle_that_cannot_be_whole_is_not_opened_at_all),
        ON_KERNEL(a_bundle_is_not_cut_where_a_request_is_full),
        ON_KERNEL(through_any_reloads_and_contention_no_count_is_made_up_and_all_recover),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
