/* The verdicts of 'hwperf calibrate' on machines that count rightly and wrongly, and its chase. */
#include "cli/calibrate_trials.h"
#include "machine.h"

#include "test.h"

#include <jansson.h>
#include <math.h>

static const struct claim *claim_on(enum load_kind load, const char *figure)
{
    for (const struct trial *trial = trials; trial->preset; trial++)
        for (const struct claim *claim = trial->claims; claim->figure; claim++)
            if (trial->load == load && g_str_equal(claim->figure, figure))
                return claim;
    g_error("no claim on %s", figure);
}

TEST(a_right_count_agrees_and_each_likely_mistake_does_not)
{
    /* Of a million units of work, at 100 ns each. */
    static const struct {
        enum load_kind load;
        const char *figure;
        double counted, over;
        bool agrees;
    } rows[] = {
        { LOAD_DOUBLES, "flops.double", 1.01e6, 0, true },
        { LOAD_DOUBLES, "flops.double", 2e6 / 3, 0, false }, /* a multiply-add counted once */
        { LOAD_DOUBLES, "flops.total", 2e6, 0, false },      /* the next width's weight */
        { LOAD_DOUBLES, "flops.single", 300, 0, true },
        { LOAD_SINGLES, "flops.double", 1e6, 0, false }, /* the masks overlap */
        { LOAD_SINGLES, "flops.single", 0, 0, false },   /* a mask selects nothing */
        { LOAD_STEADY_BRANCHES, "topdown.retiring", 0.8e6, 0, true },
        { LOAD_STEADY_BRANCHES, "topdown.retiring", 0.4e6, 0, false }, /* halved for SMT */
        { LOAD_STEADY_BRANCHES, "topdown.bad_speculation", 1e4, 3e6, true },
        { LOAD_STEADY_BRANCHES, "topdown.bad_speculation", 3e6, 3e6, false }, /* all slots */
        { LOAD_RANDOM_BRANCHES, "topdown.bad_speculation", 4e7, 9e7, true },
        { LOAD_RANDOM_BRANCHES, "topdown.bad_speculation", 0, 9e7, false },
        { LOAD_RANDOM_BRANCHES, "topdown.bad_speculation", 0, 0, false }, /* nothing counts */
        { LOAD_LOCAL_CHASE, "topdown.memory", 1.7e9, 1.8e9, true },
        { LOAD_LOCAL_CHASE, "topdown.memory", 0.1e9, 1.8e9, false }, /* the core's part */
        { LOAD_LOCAL_CHASE, "cache.llc_misses", 1.9e6, 0, true },    /* with the next line */
        { LOAD_CACHED_CHASE, "cache.llc_misses", 1e6, 0, false },    /* L2's misses */
        { LOAD_REMOTE_CHASE, "numa.remote_loads", 0.93e6, 0, true },
        { LOAD_REMOTE_CHASE, "numa.remote_loads", 0, 0, false }, /* another generation's mask */
        { LOAD_REMOTE_CHASE, "numa.local_loads", 1e6, 0, false },
        { LOAD_LOCAL_CHASE, "latency.wait", 75 * 4e3, 4e3, true },    /* sampled reads */
        { LOAD_LOCAL_CHASE, "latency.wait", 75e6 * 2.4, 1e6, false }, /* cycles for nanoseconds */
        { LOAD_LOCAL_CHASE, "latency.wait", -75e6, -1e6, false },     /* the load lowered both */
        { LOAD_LOCAL_SWEEP, "link.sent", -2e3, 0, true },             /* quieter than before */
        { LOAD_REMOTE_SWEEP, "link.sent", 1.1e6, 0, true },
        { LOAD_REMOTE_SWEEP, "link.sent", 2e6, 0, false },   /* both directions */
        { LOAD_REMOTE_SWEEP, "link.sent", 0.5e6, 0, false }, /* half the links */
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const struct finding finding =
            claim_judge(claim_on(rows[i].load, rows[i].figure),
                        (struct outcome){ 1000000, 100000000 }, rows[i].counted, rows[i].over);

        if (finding_agrees(&finding) != rows[i].agrees)
            fail_msg("row %zu: %g against %g to %g", i, finding.counted, finding.low, finding.high);
    }
}

TEST(a_count_may_lag_by_a_turn_but_no_more)
{
    const struct claim *claim = claim_on(LOAD_DOUBLES, "flops.total");
    const struct finding brief = claim_judge(claim, (struct outcome){ 1000, 100, 12 }, 1100, 0);
    const struct finding usual = claim_judge(claim, (struct outcome){ 1000, 2000, 12 }, 1100, 0);

    assert_true(finding_agrees(&brief));
    assert_false(finding_agrees(&usual));
}

TEST(a_chase_that_fell_out_of_l3_is_not_held_against_the_counters)
{
    const struct trial cached = { "cache", LOAD_CACHED_CHASE };
    const struct trial local = { "cache", LOAD_LOCAL_CHASE };

    assert_true(trial_is_fair(&cached, (struct outcome){ 1000, 33000 }, NULL));
    assert_false(trial_is_fair(&cached, (struct outcome){ 1000, 150000 }, NULL));
    assert_true(trial_is_fair(&local, (struct outcome){ 1000, 150000 }, NULL));
}

TEST(the_chase_visits_every_line_once_and_repeats_no_stride)
{
    for (size_t count = 1 << 10; count <= 1 << 18; count *= 4) {
        g_autofree struct chase_line *lines = g_new(struct chase_line, count);
        const volatile struct chase_line *line = lines;
        ptrdiff_t last_stride = 0;
        size_t foreseeable = 0;
        size_t steps = 0;

        chase_link(lines, count);
        do {
            const ptrdiff_t stride = line->next - line;

            foreseeable += stride == last_stride || ABS(stride) <= 2;
            last_stride = stride;
            line = chase_follow(line, 1);
        } while (++steps <= count && line != lines);
        assert_int_equal(steps, count);
        assert_true(foreseeable < count / 100);
    }
}

struct ending {
    char *table, *json;
    bool passed;
};

/* One test of 1e9 bytes, with advice; and one that is skipped, unless `skip` is 0. */
static struct ending conclude(double counted, enum error_kind skip)
{
    struct machine machine = machine_new(2, 1, 0x8f, "Xeon \"\xff\"");
    struct plan *plan = machine_plan(&machine, "");
    struct ending ending;
    size_t size = 0;
    FILE *out = open_memstream(&ending.table, &size);

    g_free(plan->config_path);
    plan->config_path = g_strdup("/home/alice/hwperf.conf");

    struct evidence *evidence = evidence_new(plan, out);
    evidence_begin_preset(evidence, "bandwidth", SOURCE_WORKING,
                          "/home/alice/hwperf.conf:3: a reason that goes on for so long that it "
                          "would never fit on one line of a terminal");
    evidence_begin_load(evidence, "reading");
    evidence_add(evidence,
                 &(struct finding){ "bandwidth.read", "all", "B", 1e9, 8e8, 12e8, counted });
    evidence_advise(evidence, "node0.max = 1 GB/s");
    if (skip)
        evidence_skip(evidence, "node1", skip, "why");
    ending.passed = evidence_conclude(evidence, NULL);
    fclose(out);
    out = open_memstream(&ending.json, &size);
    evidence_print_json(evidence, out);
    fclose(out);
    evidence_free(evidence);
    plan_free(plan);
    machine_remove(&machine);
    return ending;
}

TEST(settings_are_offered_only_if_nothing_disagrees)
{
    static const struct {
        double counted;
        enum error_kind skip;
        const char *verdict, *row;
    } rows[] = {
        { 0.9996e9, 0, "agrees", "1.00 GB   1.00 GB  800 MB to 1.20 GB   agrees\n" },
        { 1e9, ERROR_UNSUPPORTED, "agrees", "node1: absent: why\n" },
        { 1e9, ERROR_FAILED, "untested", "node1: NOT TESTED: why\n" },
        { -2e15, ERROR_FAILED, "disagrees", "-2.00 PB  800 MB to 1.20 GB   DISAGREES\n" },
        { NAN, 0, "disagrees", "-  800 MB to 1.20 GB   DISAGREES\n" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const struct ending ending = conclude(rows[i].counted, rows[i].skip);
        const bool advises = !g_str_equal(rows[i].verdict, "disagrees");
        json_t *report = json_loads(ending.json, 0, NULL);

        assert_int_equal(ending.passed, g_str_equal(rows[i].verdict, "agrees"));
        assert_contains(ending.table, rows[i].row);
        assert_int_equal(strstr(ending.table, "\n[bandwidth]\nnode0.max") != NULL, advises);
        assert_false(g_regex_match_simple(".{81}", ending.table, 0, 0));
        assert_string_equal(json_string_value(json_object_get(report, "verdict")), rows[i].verdict);
        assert_int_equal(json_array_size(json_object_get(report, "settings")), advises);
        assert_contains(ending.json, "\"hwperf.conf:3: a reason");
        assert_contains(ending.json, "GenuineIntel-6-8F");
        assert_null(strstr(ending.json, "alice"));
        json_decref(report);
        free(ending.table);
        free(ending.json);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_right_count_agrees_and_each_likely_mistake_does_not),
        cmocka_unit_test(a_count_may_lag_by_a_turn_but_no_more),
        cmocka_unit_test(a_chase_that_fell_out_of_l3_is_not_held_against_the_counters),
        cmocka_unit_test(the_chase_visits_every_line_once_and_repeats_no_stride),
        cmocka_unit_test(settings_are_offered_only_if_nothing_disagrees),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
