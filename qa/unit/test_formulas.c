/* Formulas, and the table of recipes. The lab checks the recipes' codes against perf. */
#include "perf/recipe.h"
#include "sources/list.h"
#include "util/words.h"

#include "test.h"

#define SEED 20270102

struct subject {
    struct formulas formulas;
    struct formula_balance balance;
    uint64_t totals[FORMULA_LIMIT];
};

/* The inputs are A, B and C. */
static struct subject compiled(const char *text)
{
    struct subject subject = { 0 };

    assert_true(
        formulas_compile(&subject.formulas, text, (const char *[]){ "A", "B", "C", NULL }, 0.5));
    return subject;
}

static void pass(struct subject *subject, uint64_t ns, uint64_t a, uint64_t b, uint64_t c)
{
    const struct formula_interval interval = { { a, b, c }, ns, 2 };
    uint64_t increments[FORMULA_LIMIT];

    formulas_apply(&subject->formulas, &interval, &subject->balance, increments);
    for (unsigned i = 0; i < subject->formulas.count; i++)
        subject->totals[i] += increments[i];
}

TEST(terms_weigh_multiply_and_divide)
{
    struct subject subject = compiled("sum = 4*A/threads - B + 64*C/8; part = A*B/C; "
                                      "rest = A - part; time = ns + B*tick");

    pass(&subject, 1000, 300, 20, 50);
    assert_int_equal(subject.totals[0], 600 - 20 + 400);
    assert_int_equal(subject.totals[1], 120);
    assert_int_equal(subject.totals[2], 180);
    assert_int_equal(subject.totals[3], 1010);
    assert_true(subject.formulas.has_products);
    assert_false(compiled("sum = 4*A/threads").formulas.has_products);
}

TEST(a_malformed_formula_is_refused)
{
    static const char *const texts[] = { "x",     "x = D",     "x = A +",   "x + A",  "x = A * B",
                                         "x = x", "x = A*B*C", "x = A/B/C", "x = A*", "x =  A" };
    struct formulas formulas;

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (formulas_compile(&formulas, texts[i], (const char *[]){ "A", "B", "C", NULL }, 0))
            fail_msg("'%s' was accepted", texts[i]);
}

TEST(fractions_add_up_and_an_idle_interval_adds_nothing)
{
    struct subject subject = compiled("bytes = 64*A/9; part = A*B/C");

    for (int i = 0; i < 9000; i++)
        pass(&subject, MILLISECOND, 1, 0, 0);
    assert_in_range(subject.totals[0], 63999, 64000);
    assert_int_equal(subject.totals[1], 0);
}

/* Clamping each interval would give about ten times as much. */
TEST(terms_that_arrive_in_turns_cause_no_drift_however_often_they_are_read)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);

    for (int history = 0; history < 100; history++) {
        const int longest = 1 << g_rand_int_range(random, 1, 8);
        const uint64_t rotation = 4 * (uint64_t)g_rand_int_range(random, 2, 12);
        struct subject subject = compiled("difference = A - B");
        uint64_t a = 0, b = 0, time = 0;

        /* In milliseconds. Each term is known up to the end of its own last turn. */
        while (time < 60000) {
            const uint64_t step = (uint64_t)g_rand_int_range(random, 1, longest);

            time += step;

            const uint64_t new_a = time / rotation * rotation * 1000;
            const uint64_t new_b = (time + rotation / 2) / rotation * rotation * 900;
            pass(&subject, step * MILLISECOND, new_a - a, new_b - b, 0);
            a = new_a;
            b = new_b;
        }
        assert_in_range(subject.totals[0], time * 99, time * 102);
    }
}

TEST(a_long_bias_is_dropped_and_does_not_freeze_the_counter)
{
    for (uint64_t step = 20 * MILLISECOND; step <= FORMULA_PERIOD; step *= 10) {
        struct subject subject = compiled("difference = A - B");

        for (uint64_t time = 0; time < 3600 * SECOND; time += step)
            pass(&subject, step, step, 2 * step, 0);
        assert_int_equal(subject.totals[0], 0);
        for (uint64_t time = 0; time < 10 * SECOND; time += step)
            pass(&subject, step, 2 * step, step, 0);
        assert_in_range(subject.totals[0], 10 * SECOND - 2 * FORMULA_PERIOD, 10 * SECOND);
    }
}

TEST(the_four_shares_add_up_to_the_slots_whatever_is_counted)
{
    static const char *const shares = "retiring bad_speculation frontend backend";
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    unsigned tried = 0;

    for (const struct recipe *recipe = recipes; recipe->preset; recipe++) {
        g_autoptr(GArray) ingredients = recipe_ingredients(recipe);
        const struct formulas formulas = recipe_compile(recipe, ingredients);
        struct formula_balance balance = { 0 };

        for (int step = 0; step < 100 && strstr(recipe->formulas, "retiring ="); step++, tried++) {
            struct formula_interval interval = { .ns = SECOND / 10, .threads = 1 };
            uint64_t increments[FORMULA_LIMIT], sum = 0, slots = 0;

            for (unsigned i = 0; i < formulas.input_count; i++)
                interval.counts[i] = g_rand_int(random);
            formulas_apply(&formulas, &interval, &balance, increments);
            for (unsigned i = 0; i < formulas.count; i++) {
                sum += words_overlap(formulas.names[i], shares) ? increments[i] : 0;
                slots += g_str_equal(formulas.names[i], "slots") ? increments[i] : 0;
            }
            assert_int_equal(sum, slots);
        }
    }
    assert_true(tried > 1000);
}

static bool has_metric(const char *preset, const char *figure)
{
    g_autofree char *ending = g_strconcat(".all.", figure, NULL);

    for (unsigned id = 0; sources[id]; id++)
        for (const struct metric *metric = sources[id]->metrics; metric->name; metric++)
            if (g_str_equal(sources[id]->name, preset) && g_str_has_suffix(metric->name, ending))
                return true;
    return false;
}

static bool exclude_each_other(const struct recipe *one, const struct recipe *other)
{
    return !words_overlap(one->processors, other->processors) ||
           (one->condition && other->condition && one->condition != other->condition);
}

TEST(every_recipe_gives_metrics_that_no_other_gives_on_known_processors)
{
    for (const struct recipe *recipe = recipes; recipe->preset; recipe++) {
        g_auto(GStrv) processors = g_strsplit(recipe->processors, " ", -1);
        g_autoptr(GArray) ingredients = recipe_ingredients(recipe);
        const struct formulas formulas = recipe_compile(recipe, ingredients);

        assert_non_null(recipe->source);
        for (char **name = processors; *name; name++)
            assert_true(processor_name_rank(*name) >= RANK_FAMILY);
        for (unsigned i = 0; i < formulas.count; i++) {
            g_autofree char *pattern = g_strdup_printf("\\b%s =", formulas.names[i]);

            if (!has_metric(recipe->preset, formulas.names[i]))
                fail_msg("%s has no figure '%s'", recipe->preset, formulas.names[i]);
            for (const struct recipe *other = recipes; other < recipe; other++)
                if (g_regex_match_simple(pattern, other->formulas, 0, 0) &&
                    !exclude_each_other(recipe, other))
                    fail_msg("two recipes give '%s' on %s", formulas.names[i], other->processors);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(terms_weigh_multiply_and_divide),
        cmocka_unit_test(a_malformed_formula_is_refused),
        cmocka_unit_test(fractions_add_up_and_an_idle_interval_adds_nothing),
        cmocka_unit_test(terms_that_arrive_in_turns_cause_no_drift_however_often_they_are_read),
        cmocka_unit_test(a_long_bias_is_dropped_and_does_not_freeze_the_counter),
        cmocka_unit_test(the_four_shares_add_up_to_the_slots_whatever_is_counted),
        cmocka_unit_test(every_recipe_gives_metrics_that_no_other_gives_on_known_processors),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
