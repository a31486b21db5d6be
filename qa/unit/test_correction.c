/* Properties of the multiplex correction, over seeded random histories. */
#include "perf/correction.h"
#include "util/clock.h"

#include "test.h"

#define SEED 20270101
#define TURN (4 * MILLISECOND)

static uint64_t random_below(GRand *random, uint64_t limit)
{
    return ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) % limit;
}

/* The kernel's report at `time`, for a group that runs one turn in `groups`. */
static struct interval rotated(uint64_t time, uint64_t groups, uint64_t per_nanosecond)
{
    const uint64_t running = time / (groups * TURN) * TURN + MIN(time % (groups * TURN), TURN);

    return (struct interval){ running * per_nanosecond, time, running };
}

static struct interval between(struct interval before, struct interval after)
{
    return (struct interval){ after.count - before.count, after.enabled - before.enabled,
                              after.running - before.running };
}

TEST(a_total_never_falls_whatever_the_kernel_reports)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);

    for (int history = 0; history < 200; history++) {
        const fixed_point scale = fixed_point_from(g_rand_double_range(random, 1e-9, 64));
        struct tally tally = { 0 };

        for (int step = 0; step < 500; step++) {
            const uint64_t before = tally_total(&tally);
            const uint64_t enabled = random_below(random, UINT64_C(1) << random_below(random, 33));
            const uint64_t running = g_rand_boolean(random) ? random_below(random, enabled + 2) : 0;

            tally_add(&tally,
                      (struct interval){ random_below(random, running * 10 + 2), enabled, running },
                      scale);
            assert_true(tally_total(&tally) >= before);
        }
    }
}

TEST(a_steady_total_is_the_same_however_time_is_cut_into_reads)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);

    for (int history = 0; history < 300; history++) {
        const uint64_t groups = 1 + random_below(random, 16);
        const uint64_t rate = 1 + random_below(random, 10);
        const uint64_t longest = MICROSECOND << (5 + random_below(random, 16));
        struct interval last = { 0 };
        struct tally tally = { 0 };

        while (last.enabled < 2 * SECOND) {
            const uint64_t next = last.enabled + 1 + random_below(random, longest);
            const struct interval now = rotated(MIN(next, 2 * SECOND), groups, rate);

            tally_add(&tally, between(last, now), fixed_point_from(1));
            last = now;
        }
        assert_in_range(tally_total(&tally), rate * (2 * SECOND - groups * TURN),
                        rate * 2 * SECOND);
    }
}

TEST(ten_years_at_ten_gigahertz_do_not_overflow)
{
    const uint64_t decade = UINT64_C(3653) * 86400 * SECOND;

    for (uint64_t reads = 1; reads <= 100000; reads *= 10) {
        struct tally tally = { 0 };

        for (uint64_t i = 0; i < reads; i++)
            tally_add(&tally,
                      (struct interval){ decade / reads, decade / reads, decade / reads / 10 },
                      fixed_point_from(1));
        assert_int_equal(tally_total(&tally), 10 * decade);
    }
}

TEST(fractions_of_a_scaled_count_add_up)
{
    struct tally tally = { 0 };

    /* RAPL's 2^-32 joules, in microjoules: 1,000 counts are less than one. */
    for (int i = 0; i < 1 << 22; i++)
        tally_add(&tally, (struct interval){ 1024, 1, 1 }, fixed_point_from(1e6 * 0x1p-32));
    assert_int_equal(tally_total(&tally), 1000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_total_never_falls_whatever_the_kernel_reports),
        cmocka_unit_test(a_steady_total_is_the_same_however_time_is_cut_into_reads),
        cmocka_unit_test(ten_years_at_ten_gigahertz_do_not_overflow),
        cmocka_unit_test(fractions_of_a_scaled_count_add_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
