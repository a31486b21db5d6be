/* Any perfevent.conf becomes an hwperf.conf in which each machine has its own section's events. */
#include "machine.h"
#include "plan/conversion.h"
#include "util/each.h"

#include "test.h"

#define SEED 20270102
#define MODELS 3
#define CODES 12

static const char *pick(GRand *random, const char *const *choices)
{
    return choices[g_rand_int_range(random, 0, (int)g_strv_length((char **)choices))];
}

#define PICK(...) pick(random, (const char *const[]){ __VA_ARGS__, NULL })

/* The models are those for which libpfm has the table. */
static const struct {
    const char *table;
    unsigned model;
} models[MODELS] = { { "snb_ep", 45 }, { "hsw", 60 }, { "icx", 106 } };

/* The labels are few, and alike once they are NAMEs. Returns a bit for each code. */
static unsigned add_events(GString *text, GRand *random, const char *end)
{
    unsigned codes = 0;

    for (int left = g_rand_int_range(random, 1, 8); left; left--) {
        const unsigned code = (unsigned)g_rand_int_range(random, 0, CODES);

        g_string_append_printf(
            text, "RAW:%s%srawcode=0x%x%s%s",
            PICK("a", "A", "a.", "a_2", "cycles", "7", "",
                 "a_very_long_label_that_goes_on_past_the_limit_of_what_a_name_may_hold"),
            PICK(" ", "\t", " node ", " 3 "), code, PICK("", " cpu_rr", " # [events] \xff;x=1"),
            end);
        codes |= 1U << code;
    }
    return codes;
}

static unsigned codes_planned(const struct machine *machine, const char *configuration)
{
    struct plan *plan = machine_plan(machine, configuration);
    unsigned codes = 0;

    assert_int_equal(plan->problems->len, 0);
    for_each_pointer(const struct planned_event, event, plan->events)
        if (event->line)
            codes |= 1U << g_ascii_strtoull(event->spec + 1, NULL, 16);
    plan_free(plan);
    return codes;
}

TEST(each_machine_gets_the_codes_of_the_first_section_that_fits)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct machine machines[MODELS];

    for (unsigned i = 0; i < MODELS; i++)
        machines[i] = machine_new(1, 1, models[i].model, "");
    for (int round = 0; round < 40; round++) {
        g_autoptr(GString) text = g_string_new(PICK("", "\xef\xbb\xbf"));
        const char *end = PICK("\n", "\r\n");
        unsigned expected[MODELS] = { 0 };
        unsigned left_out = 0;

        for (int section = 0; section < 3; section++) {
            const int one = g_rand_int_range(random, 0, MODELS);
            const int other = g_rand_int_range(random, 0, MODELS);

            g_string_append_printf(text, "[%s%s\"%s\"]%s", models[one].table, PICK(" ", ", "),
                                   models[other].table, end);

            const unsigned codes = add_events(text, random, end);
            expected[one] = expected[one] ?: codes;
            expected[other] = expected[other] ?: codes;
        }

        g_autoptr(GString) result = conversion_run("f", text, &left_out, NULL);
        assert_non_null(result);
        for (unsigned i = 0; i < MODELS; i++)
            assert_int_equal(codes_planned(&machines[i], result->str), expected[i]);
    }
    for (unsigned i = 0; i < MODELS; i++)
        machine_remove(&machines[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_machine_gets_the_codes_of_the_first_section_that_fits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
