#include "sources/vmware/pseudo.h"
#include "util/splice.h"

#include <setjmp.h>
#include <stdarg.h>

#undef fail
#include <cmocka.h>

#define SEED 3
#define DAY (86400 * SECOND)

static void spliced_counter_has_the_rises_since_its_session_began(void **state)
{
    GRand *random = g_rand_new_with_seed(SEED);
    struct splice splice = { 0 };
    struct gaps gaps = { 0 };
    uint64_t missed = 0;
    uint64_t session = 0;
    uint64_t reading = 1000;
    uint64_t expected = reading;

    (void)state;
    for (unsigned i = 0; i < 10000; i++) {
        const uint32_t amount = g_rand_int(random);

        assert_int_equal(splice_add(&splice, session, reading, (i + 1) * SECOND, &gaps), expected);
        assert_int_equal(gaps.missed, missed);
        if (g_rand_int_range(random, 0, 5)) {
            reading += amount;
            expected += amount;
            continue;
        }
        expected = 0;
        missed += SECOND;
        if (!reading || g_rand_boolean(random)) {
            session++;
            reading = (uint64_t)amount << g_rand_int_range(random, 0, 24);
        } else {
            reading /= 2; /* a reset that no new session announces */
        }
    }
    g_rand_free(random);
}

/* The steps are those of one second on the guest's clock. */
static bool is_continuous(int64_t tsc, int64_t real, int64_t apparent)
{
    const struct pseudo_sample before = { .values = { DAY, DAY, DAY }, .taken = DAY };
    const struct pseudo_sample after = {
        .values = { DAY + (uint64_t)tsc, DAY + (uint64_t)real, DAY + (uint64_t)apparent },
        .taken = DAY + SECOND,
    };

    return pseudo_is_continuous(&before, &after);
}

static void a_stall_is_continuous_but_another_host_is_not(void **state)
{
    const int64_t second = SECOND;

    (void)state;
    assert_true(is_continuous(3 * second, second, second));
    assert_true(is_continuous(90 * second, 30 * second, second));
    assert_false(is_continuous(60 * second, second, second));
    assert_false(is_continuous(-1, second, second));
    assert_false(is_continuous(3 * second, -1, second));
    assert_false(is_continuous(3 * second, 3600 * second, second));
    assert_false(is_continuous(3 * second, second, 3600 * second));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spliced_counter_has_the_rises_since_its_session_began),
        cmocka_unit_test(a_stall_is_continuous_but_another_host_is_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
