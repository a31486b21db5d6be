/* When the serving process asks for plans, counters and helpers. The test plays the opener. */
#include "agent/reconciler.h"
#include "fake/kernel.h"
#include "machine.h"
#include "plan/transfer.h"
#include "sources/list.h"
#include "sources/numbers.h"
#include "util/deadline.h"
#include "util/descriptors.h"

#include "test.h"

#include <sys/mman.h>

#define ONE "[agent]\npresets = none\n[events]\na = r1\nb = r2\n"
#define SAMPLED ONE "[sampling]\nevent = cpu-clock\n"

static struct source_set set;
static struct opener opener;
static struct reconciler *reconciler;
static int our_end;
static uint64_t plans;

static int set_up(void **state)
{
    int ends[2];

    (void)state;
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    opener = (struct opener){ .socket = ends[0] };
    our_end = ends[1];
    source_set_open(&set, sources, kernel_machine()->root, 1, kernel_opener(&set.context.counters),
                    SIZE_MAX);
    reconciler = reconciler_new(&opener, &set);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    tasks_finish(set.context.tasks, NEVER);
    reconciler_free(reconciler);
    source_set_close(&set);
    close_all((int[]){ opener.socket, our_end }, 2);
    kernel_reset();
    return 0;
}

static void run(uint64_t length)
{
    for (uint64_t time = 0; time < length; time += KERNEL_TICK) {
        kernel_tick();
        for (int turn = 0; turn < 4; turn++) {
            reconciler_follow_up(reconciler);
            loop_turn(set.context.loop, 0);
        }
    }
}

/* The next request, whose kind is REQUEST_NONE if there is none within that time. */
static struct opener_request request_within(uint64_t length)
{
    struct opener_request request = { 0 };

    for (uint64_t time = 0; time < length && !readable_by(our_end, 0); time += KERNEL_TICK)
        run(KERNEL_TICK);
    if (readable_by(our_end, 0))
        assert_true(message_receive(our_end, &request, sizeof(request), NULL, NULL));
    return request;
}

static void reply(struct opener_reply answer, int fd)
{
    assert_true(message_send(our_end, &answer, sizeof(answer), &fd, fd >= 0));
    close_any(fd);
    run(KERNEL_TICK);
}

static void reply_with_plan(const char *text)
{
    struct plan *plan = machine_plan(kernel_machine(), text);
    const int file = memfd_create("plan", 0);

    assert_true(plan_write(plan, file));
    plan_free(plan);
    reply((struct opener_reply){ ++plans }, file);
}

static void reload(const char *text)
{
    reconciler_want_plan(reconciler, PLAN_READ_FILE, 0);
    assert_int_equal(request_within(KERNEL_TICK).kind, REQUEST_PLAN);
    reply_with_plan(text);
}

/* Returns the profiler's end. */
static int reply_with_helper(void)
{
    const struct opener_request request = request_within(SECOND);
    int ends[2];

    assert_int_equal(request.kind, REQUEST_HELPER);
    assert_int_equal(request.argument, SOURCE_SAMPLING);
    assert_int_equal(request.plan, plans);
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    reply((struct opener_reply){ plans }, ends[0]);
    return ends[1];
}

/* As a fetch does. */
static enum event_state read_state(void)
{
    counters_begin_round(set.context.counters);
    return series_state(counters_series(set.context.counters, "a"), NULL);
}

TEST(a_burst_of_changes_gets_one_plan_and_what_comes_meanwhile_gets_the_next)
{
    reconciler_want_plan(reconciler, PLAN_READ_FILE, 100 * MILLISECOND);
    assert_int_equal(request_within(50 * MILLISECOND).kind, REQUEST_NONE);
    reconciler_want_plan(reconciler, PLAN_ALWAYS, SECOND);
    assert_int_equal(request_within(70 * MILLISECOND).argument, PLAN_READ_FILE | PLAN_ALWAYS);

    reconciler_want_plan(reconciler, PLAN_READ_FILE, 0);
    assert_int_equal(request_within(SECOND).kind, REQUEST_NONE);
    reply_with_plan(ONE);
    assert_int_equal(request_within(KERNEL_TICK).argument, PLAN_READ_FILE);
    reply((struct opener_reply){ 0 }, -1);
    assert_int_equal(request_within(10 * SECOND).kind, REQUEST_NONE);
    assert_int_equal(read_state(), EVENT_COUNTING);
}

TEST(a_plan_that_fails_is_reported_and_tried_again_while_the_last_one_counts_on)
{
    reload(ONE);
    reconciler_want_plan(reconciler, PLAN_READ_FILE, 0);
    request_within(KERNEL_TICK);
    reply((struct opener_reply){ .error = "no luck" }, -1);
    assert_contains(set.plan_problem, "no luck");
    assert_int_equal(read_state(), EVENT_COUNTING);
    assert_int_equal(request_within(4 * SECOND).kind, REQUEST_NONE);
    assert_int_equal(request_within(2 * SECOND).argument, PLAN_ALWAYS);
    reply_with_plan(ONE);
    assert_null(set.plan_problem);
}

TEST(a_fetch_opens_nothing_and_a_dead_group_that_it_finds_brings_a_plan)
{
    reload(ONE);
    kernel.offline[1] = true;
    run(SECOND);
    kernel.offline[1] = false;

    const unsigned opens = kernel.opens;
    assert_int_equal(read_state(), EVENT_STARTING);
    assert_int_equal(request_within(100 * MILLISECOND).argument, PLAN_ALWAYS);
    assert_int_equal(kernel.opens, opens);
    reply_with_plan(ONE);
    run(KERNEL_TICK);
    assert_int_equal(read_state(), EVENT_COUNTING);
}

TEST(a_group_that_never_runs_is_split_though_nobody_fetches)
{
    kernel.pinned[0] = KERNEL_COUNTERS - 1;
    reload(ONE);
    run(SECOND);
    assert_int_equal(read_state(), EVENT_COUNTING);
}

TEST(a_profiler_is_started_only_when_it_will_be_used)
{
    reload(SAMPLED);

    const int first = reply_with_helper();
    reload(SAMPLED "instances = 5\n");
    assert_int_equal(request_within(SECOND).kind, REQUEST_NONE);
    reload(SAMPLED "stacks = yes\n");
    reload(SAMPLED "frequency = 9\n");
    assert_int_equal(request_within(SECOND).kind, REQUEST_NONE);
    close(first);
    close(reply_with_helper());
}

TEST(a_failing_profiler_backs_off_but_does_not_delay_the_counters)
{
    reload(SAMPLED);
    for (uint64_t delay = SECOND; delay <= 8 * SECOND; delay *= 2) {
        close(reply_with_helper());
        assert_int_equal(request_within(delay - 100 * MILLISECOND).kind, REQUEST_NONE);
        assert_int_equal(request_within(200 * MILLISECOND).kind, REQUEST_PLAN);
        reply_with_plan(SAMPLED);
    }
    close(reply_with_helper());
    kernel.offline[1] = true;
    run(SECOND);
    read_state();
    assert_int_equal(request_within(100 * MILLISECOND).kind, REQUEST_PLAN);
}

#define ON_KERNEL(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_KERNEL(a_burst_of_changes_gets_one_plan_and_what_comes_meanwhile_gets_the_next),
        ON_KERNEL(a_plan_that_fails_is_reported_and_tried_again_while_the_last_one_counts_on),
        ON_KERNEL(a_fetch_opens_nothing_and_a_dead_group_that_it_finds_brings_a_plan),
        ON_KERNEL(a_group_that_never_runs_is_split_though_nobody_fetches),
        ON_KERNEL(a_profiler_is_started_only_when_it_will_be_used),
        ON_KERNEL(a_failing_profiler_backs_off_but_does_not_delay_the_counters),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
