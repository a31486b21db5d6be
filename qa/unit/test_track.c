/* hwperf top's values over a step, for instances whose numbers change. */
#include "cli/top_track.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define STEP 1

/* In place of PCP: every number is the same workload. */
char *instances_name(struct instances *instances, pmInDom id, int number)
{
    (void)instances;
    (void)id;
    (void)number;
    return g_strdup("/pod");
}

static struct track *track_of(enum track_kind kind)
{
    struct track *track = track_new("metric");

    track->kind = kind;
    track->description = (pmDesc){ .type = PM_TYPE_U32, .indom = 1 };
    return track;
}

static void record(struct track *track, double time, int number, int value)
{
    const pmValueSet set = { .numval = 1,
                             .valfmt = PM_VAL_INSITU,
                             .vlist = { { .inst = number, .value.lval = value } } };

    track_add(track, &set, time, STEP, NULL);
}

static void expect_one(struct track *track, int number, double value)
{
    assert_int_equal(g_hash_table_size(track->instances), 1);
    assert_true(track_value(track, number) == value);
    track_free(track);
}

static void a_rate_goes_on_under_a_new_number(void **state)
{
    struct track *track = track_of(TRACK_RATE);

    (void)state;
    record(track, 1, 7, 0);
    record(track, 2, 7, 10);
    record(track, 3, 8, 30);
    expect_one(track, 8, 20);
}

static void a_counter_is_not_counted_again_under_a_new_number(void **state)
{
    struct track *track = track_of(TRACK_BIRTHS);

    (void)state;
    record(track, 1, 7, 1000);
    record(track, 2, 7, 1010);
    record(track, 3, 8, 1040);
    expect_one(track, 8, 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rate_goes_on_under_a_new_number),
        cmocka_unit_test(a_counter_is_not_counted_again_under_a_new_number),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
