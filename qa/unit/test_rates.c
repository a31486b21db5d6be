/* The rates that the agent works out for each client. */
#include "pmda/history.h"

#include "test.h"

#define NO_RATE UINT64_MAX

static struct domains domains;
static struct history_room room;
static struct history *history;

static int set_up(void **state)
{
    (void)state;
    domains_init(&domains);
    room = (struct history_room){ &domains, 100 };
    history = history_new(&room, false);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    history_free(history);
    domains_clear(&domains);
    return 0;
}

static uint64_t rate(unsigned instance, uint64_t count, struct value value)
{
    value.atom.ull = count;
    value.rate_unit = SECOND;
    return history_give_rate(history, (struct value_id){ 1, DOMAIN_CPU, instance }, &value)
               ? (uint64_t)value.atom.d
               : NO_RATE;
}

static const struct value old = { .restarted_at = 1 };

static struct value born_at(uint64_t seconds)
{
    return (struct value){ .restarted_at = seconds * SECOND, .is_newborn = true };
}

TEST(only_an_instance_born_since_the_last_fetch_needs_no_last_value)
{
    history_begin_fetch(history, 10 * SECOND);
    assert_int_equal(rate(1, 500, old), NO_RATE);
    assert_int_equal(rate(2, 40, born_at(9)), NO_RATE);

    history_begin_fetch(history, 20 * SECOND);
    assert_int_equal(rate(1, 800, old), 30);
    assert_int_equal(rate(2, 60, born_at(9)), 2);
    assert_int_equal(rate(3, 70, born_at(19)), 7);
    assert_int_equal(rate(4, 70, born_at(9)), NO_RATE);
    assert_int_equal(rate(5, 70, (struct value){ .restarted_at = 19 * SECOND }), NO_RATE);
}

TEST(no_rate_spans_a_gap)
{
    const struct value resumed = { .restarted_at = 15 * SECOND };

    history_begin_fetch(history, 10 * SECOND);
    rate(1, 5, old);
    history_begin_fetch(history, 20 * SECOND);
    assert_int_equal(rate(1, 900, resumed), NO_RATE);
    history_begin_fetch(history, 30 * SECOND);
    assert_int_equal(rate(1, 1000, resumed), 10);
}

TEST(a_new_number_takes_over_and_a_metric_that_is_named_twice_has_one_rate)
{
    const struct value renumbered = { .restarted_at = 1, .former_instance = 1 };

    history_begin_fetch(history, 10 * SECOND);
    rate(1, 100, old);
    assert_int_equal(rate(1, 100, old), NO_RATE);
    history_begin_fetch(history, 20 * SECOND);
    assert_int_equal(rate(2, 300, renumbered), 20);
    assert_int_equal(rate(2, 300, renumbered), 20);
}

#define WITH_HISTORY(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_HISTORY(only_an_instance_born_since_the_last_fetch_needs_no_last_value),
        WITH_HISTORY(no_rate_spans_a_gap),
        WITH_HISTORY(a_new_number_takes_over_and_a_metric_that_is_named_twice_has_one_rate),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
