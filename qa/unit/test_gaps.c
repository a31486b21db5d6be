/* Gaps: how they are told from multiplexing, counted, and shown to clients. */
#include "counters/sum.h"
#include "pmda/history.h"

#include "test.h"

#define SEED 20270102
#define TURN (4 * MILLISECOND)

TEST(overlapping_gaps_count_once)
{
    struct gaps source = { 0 };
    struct gaps events[2] = { { &source }, { &source } };

    gaps_add(&events[0], 2 * SECOND, 100 * SECOND);
    gaps_add(&events[0], 0, 100 * SECOND + MILLISECOND);
    gaps_add(&events[1], 11 * SECOND, 100 * SECOND + MILLISECOND);
    gaps_add(&events[0], SECOND, 101 * SECOND);
    gaps_add(&events[0], 3 * SECOND, 200 * SECOND);
    assert_int_equal(events[0].missed, 6 * SECOND);
    assert_int_equal(events[1].missed, 11 * SECOND);
    assert_int_equal(source.missed, 15 * SECOND - MILLISECOND);
}

/* A counter that sees one event in each nanosecond that it runs. */
struct subject {
    struct counter counter;
    struct share share;
    struct gaps gaps;
};

static void begin(struct subject *subject, unsigned groups)
{
    *subject =
        (struct subject){ .counter = { .scale = fixed_point_from(1), .gaps = &subject->gaps },
                          .share = share_of(groups, TURN) };
    counter_join(&subject->counter);
    counter_start(&subject->counter);
}

/* Returns whether the interval held a gap. */
static bool run(struct subject *subject, uint64_t enabled, uint64_t running)
{
    const struct interval interval = { running, enabled, running };
    const bool holds_gap = share_judge(&subject->share, interval);

    /* Stamps are the clock's microseconds, and real reads are further apart than that. */
    g_usleep(holds_gap || subject->counter.in_gap ? 2 : 0);
    counter_advance(&subject->counter, interval, &subject->share, holds_gap);
    return holds_gap;
}

TEST(taking_turns_is_no_gap_however_often_it_is_read)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);

    for (int history = 0; history < 200; history++) {
        const unsigned groups = (unsigned)g_rand_int_range(random, 1, 40);
        const int longest = 1 << g_rand_int_range(random, 4, 17);
        struct subject subject;
        uint64_t time = 0;
        uint64_t ran = 0;

        begin(&subject, groups);
        for (int step = 0; step < 100; step++) {
            const uint64_t enabled = (uint64_t)g_rand_int_range(random, 1, longest) * MILLISECOND;
            const uint64_t before = ran;

            time += enabled;
            ran = time / (groups * TURN) * TURN + MIN(time % (groups * TURN), TURN);
            assert_false(run(&subject, enabled, ran - before));
        }
        assert_in_range(counter_value(&subject.counter), time - groups * TURN, time);
    }
}

TEST(an_outage_is_a_gap_however_often_it_is_read)
{
    for (unsigned groups = 1; groups <= 8; groups *= 2) {
        for (uint64_t step = 20 * MILLISECOND; step <= 20 * SECOND; step *= 10) {
            struct subject subject;

            begin(&subject, groups);
            run(&subject, 20 * SECOND, 20 * SECOND / groups);
            for (uint64_t time = 0; time < 20 * SECOND; time += step) {
                const uint64_t lost = MIN(time + step, 11 * SECOND) - MIN(time, 11 * SECOND);

                run(&subject, step, (step - lost) / groups);
            }
            run(&subject, SECOND, SECOND / groups);
            assert_int_equal(subject.counter.status, COUNTER_COUNTING);
            assert_true(counter_value(&subject.counter) <= 10 * SECOND);
        }
    }
}

/*
 * Lets `length` pass with one turn in `ratio`, or with none at 0, reading as often as the agent
 * does by itself. What is left unread stays in `unread`. Returns whether a read found a gap.
 */
static bool pass(struct subject *subject, struct interval *unread, uint64_t length, unsigned ratio)
{
    bool found = false;

    for (uint64_t time = 0; time < length; time += TURN) {
        unread->enabled += TURN;
        unread->running += ratio ? TURN / ratio : 0;
        if (unread->enabled >= share_watch_period(&subject->share)) {
            found |= run(subject, unread->enabled, unread->running);
            *unread = (struct interval){ 0 };
        }
    }
    return found;
}

/* A client's interval of a minute, which begins with `length` at `first` and goes on at `rest`. */
static bool minute(struct subject *subject, uint64_t length, unsigned first, unsigned rest)
{
    struct interval unread = { 0 };
    bool found = pass(subject, &unread, length, first);

    found |= pass(subject, &unread, 60 * SECOND - length, rest);
    return run(subject, unread.enabled, unread.running) || found;
}

TEST(a_rival_costs_one_gap_whether_it_stays_or_comes_in_each_interval)
{
    for (unsigned afterwards = 1; afterwards <= 3; afterwards += 2) {
        struct subject subject;

        begin(&subject, 1);
        assert_true(minute(&subject, SECOND, 3, afterwards));
        for (int i = 0; i < 10; i++)
            assert_false(minute(&subject, SECOND, 3, afterwards));
        assert_true(minute(&subject, 2 * SECOND, 0, afterwards));
    }
}

TEST(a_short_outage_shows_in_a_long_interval_whatever_the_share)
{
    for (unsigned groups = 1; groups <= 8; groups++) {
        for (unsigned ratio = 1; ratio <= groups; ratio++) {
            struct subject subject;

            begin(&subject, groups);
            assert_false(minute(&subject, 0, ratio, ratio));
            assert_true(minute(&subject, 1400 * MILLISECOND, 0, ratio));
        }
    }
}

TEST(all_of_an_outage_is_missed_though_a_read_falls_just_after_its_start)
{
    struct subject subject;

    begin(&subject, 1);
    run(&subject, 5 * SECOND, 5 * SECOND);
    assert_false(run(&subject, 520 * MILLISECOND, 260 * MILLISECOND));
    assert_true(run(&subject, SECOND, 0));
    subject.gaps = (struct gaps){ 0 };
    assert_true(run(&subject, 4 * SECOND, SECOND));
    assert_int_equal(subject.gaps.missed, 3 * SECOND);
}

TEST(groups_that_have_the_hardware_to_themselves_are_left_alone)
{
    struct subject subject;

    begin(&subject, 4);
    assert_true(minute(&subject, 10 * SECOND, 0, 1));
    for (int i = 0; i < 3; i++)
        assert_false(minute(&subject, 0, 1, 1));
    assert_int_equal(share_watch_period(&subject.share), NEVER);
}

TEST(a_failure_to_open_is_a_gap_also_for_a_counter_that_was_not_open)
{
    struct subject subject;

    begin(&subject, 1);
    run(&subject, SECOND, SECOND);
    counter_stop(&subject.counter, COUNTER_DEPARTED, clock_now());
    counter_start(&subject.counter);
    assert_int_equal(counter_value(&subject.counter), SECOND);

    counter_stop(&subject.counter, COUNTER_FAILED, clock_now());
    counter_begin_gap(&subject.counter);
    g_usleep(1000);
    counter_start(&subject.counter);
    assert_int_equal(counter_value(&subject.counter), 0);
    assert_true(subject.gaps.missed >= MILLISECOND);
}

TEST(a_counter_that_stands_still_has_no_value_and_then_is_starved)
{
    struct subject subject;

    begin(&subject, 1);
    run(&subject, SECOND, SECOND);
    run(&subject, 20 * MILLISECOND, 0);
    assert_int_equal(subject.counter.status, COUNTER_STARTING);
    run(&subject, SECOND, 0);
    assert_int_equal(subject.counter.status, COUNTER_STARVED);
}

static uint64_t add(struct sum *sum, const struct subject *one, const struct subject *other)
{
    struct addition addition = addition_begin(sum);

    addition_add(&addition, &one->counter, 1);
    addition_add(&addition, &other->counter, 1);
    return addition_end(&addition, false);
}

TEST(a_sum_starts_again_after_any_members_gap_but_not_when_one_leaves_or_returns)
{
    struct subject one, other;
    struct sum sum = { 0 };

    begin(&one, 1);
    begin(&other, 1);
    run(&one, SECOND, SECOND);
    run(&other, SECOND, SECOND);
    assert_int_equal(add(&sum, &one, &other), 2 * SECOND);

    counter_stop(&other.counter, COUNTER_DEPARTED, clock_now());
    other.counter.has_joined = false;
    assert_int_equal(add(&sum, &one, &other), 2 * SECOND);
    g_usleep(2);
    counter_join(&other.counter);
    counter_start(&other.counter);
    run(&other, SECOND, SECOND);
    assert_int_equal(counter_value(&other.counter), SECOND);
    assert_int_equal(add(&sum, &one, &other), 3 * SECOND);

    run(&other, 10 * SECOND, SECOND);
    run(&other, 1, 1);
    run(&other, 5, 5);
    assert_int_equal(add(&sum, &one, &other), 5);
    run(&one, 2, 2);
    assert_int_equal(add(&sum, &one, &other), 7);
}

#define NO_VALUE UINT64_MAX

static uint64_t give(struct history *history, unsigned instance, struct value value)
{
    return history_give_count(history, (struct value_id){ 1, DOMAIN_CPU, instance }, &value)
               ? value.atom.ull
               : NO_VALUE;
}

static uint64_t fetch(struct history *history, uint64_t now, struct value value)
{
    history_begin_fetch(history, now);
    return give(history, 0, value);
}

static struct domains domains;
static struct history_room room;

static int set_up(void **state)
{
    (void)state;
    domains_init(&domains);
    room = (struct history_room){ &domains, 1000 };
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    domains_clear(&domains);
    return room.values == 1000 ? 0 : -1;
}

TEST(between_two_values_a_client_sees_the_true_rise_or_else_a_fall_after_no_value)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);

    for (int round = 0; round < 40; round++) {
        struct history *history = history_new(&room, false);
        struct value value = { .atom.ull = 1000000000 };
        uint64_t last = fetch(history, 0, value);
        uint64_t previous = last;

        for (uint64_t step = 1; step < 2000; step++) {
            /* The first round has a gap in every other interval, and so never a rise. */
            const bool has_gap = round ? g_rand_int_range(random, 0, round + 1) == 0 : step % 2;
            const uint64_t rise = (uint64_t)g_rand_int_range(random, 1000000, 2000000000);

            value.atom.ull = has_gap ? rise : value.atom.ull + rise;
            value.restarted_at += has_gap;

            const uint64_t given = fetch(history, step * SECOND, value);
            assert_int_equal(given == NO_VALUE, has_gap);
            if (!has_gap)
                assert_true(previous == NO_VALUE ? given < last : given == last + rise);
            previous = given;
            last = has_gap ? last : given;
        }
        history_free(history);
    }
}

TEST(a_value_that_is_behind_goes_only_to_a_client_whose_rate_it_would_not_spoil)
{
    const struct value behind = { .atom.ull = 7, .age = SECOND };
    struct history *history = history_new(&room, false);

    assert_int_equal(fetch(history, 0, behind), 7);
    assert_int_equal(fetch(history, 60 * SECOND, behind), 7);
    assert_int_equal(fetch(history, 120 * SECOND, (struct value){ .atom.ull = 900 }), 900);
    assert_int_equal(fetch(history, 130 * SECOND, behind), NO_VALUE);
    history_free(history);

    history = history_new(&room, false);
    assert_int_equal(fetch(history, 0, behind), 7);
    assert_int_equal(fetch(history, SECOND, (struct value){ .atom.ull = 900 }), NO_VALUE);
    assert_true(fetch(history, 2 * SECOND, (struct value){ .atom.ull = 1800 }) < 7);
    history_free(history);
}

TEST(an_earlier_agents_client_has_no_value_at_first)
{
    struct history *history = history_new(&room, true);

    assert_int_equal(fetch(history, 0, (struct value){ .atom.ull = 7 }), NO_VALUE);
    assert_int_equal(fetch(history, SECOND, (struct value){ .atom.ull = 9 }), 9);
    history_free(history);
}

TEST(instances_may_come_in_any_order_and_departed_ones_are_forgotten)
{
    struct history *history = history_new(&room, false);

    domain_add(&domains, DOMAIN_CPU, 0, "stays", NULL, NULL);
    for (unsigned step = 1; step < 5000; step++) {
        const struct value value = { .atom.ull = step, .restarted_at = step / 1000 };

        history_begin_fetch(history, step * SECOND);
        assert_int_equal(give(history, step, value), step);
        assert_int_equal(give(history, 0, value) == NO_VALUE, step % 1000 == 0);
    }
    assert_true(room.values > 900);
    history_free(history);
}

TEST(with_no_room_a_gap_still_withholds_the_value_and_the_reserve_is_kept)
{
    struct history *crowded = history_new(&room, false), *favoured = history_new(&room, false);
    const struct value before = { .atom.ull = 7, .restarted_at = 1 };
    const struct value after = { .atom.ull = 900, .restarted_at = 2 * SECOND };

    room.reserve = room.values;
    history_allow_reserve(favoured, true);
    assert_int_equal(fetch(crowded, SECOND, before), 7);
    assert_int_equal(fetch(favoured, SECOND, before), 7);
    assert_int_equal(fetch(crowded, 3 * SECOND, after), NO_VALUE);
    assert_int_equal(fetch(favoured, 3 * SECOND, after), NO_VALUE);
    assert_int_equal(fetch(crowded, 4 * SECOND, after), NO_VALUE);
    assert_true(fetch(favoured, 4 * SECOND, after) < 7);
    room.reserve = 0;
    assert_int_equal(fetch(crowded, 5 * SECOND, after), NO_VALUE);
    assert_int_equal(fetch(crowded, 6 * SECOND, after), 900);
    history_free(crowded);
    history_free(favoured);
}

#define WITH_ROOM(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlapping_gaps_count_once),
        cmocka_unit_test(taking_turns_is_no_gap_however_often_it_is_read),
        cmocka_unit_test(an_outage_is_a_gap_however_often_it_is_read),
        cmocka_unit_test(a_rival_costs_one_gap_whether_it_stays_or_comes_in_each_interval),
        cmocka_unit_test(a_short_outage_shows_in_a_long_interval_whatever_the_share),
        cmocka_unit_test(all_of_an_outage_is_missed_though_a_read_falls_just_after_its_start),
        cmocka_unit_test(groups_that_have_the_hardware_to_themselves_are_left_alone),
        cmocka_unit_test(a_failure_to_open_is_a_gap_also_for_a_counter_that_was_not_open),
        cmocka_unit_test(a_counter_that_stands_still_has_no_value_and_then_is_starved),
        cmocka_unit_test(
            a_sum_starts_again_after_any_members_gap_but_not_when_one_leaves_or_returns),
        WITH_ROOM(between_two_values_a_client_sees_the_true_rise_or_else_a_fall_after_no_value),
        WITH_ROOM(a_value_that_is_behind_goes_only_to_a_client_whose_rate_it_would_not_spoil),
        WITH_ROOM(an_earlier_agents_client_has_no_value_at_first),
        WITH_ROOM(instances_may_come_in_any_order_and_departed_ones_are_forgotten),
        WITH_ROOM(with_no_room_a_gap_still_withholds_the_value_and_the_reserve_is_kept),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
