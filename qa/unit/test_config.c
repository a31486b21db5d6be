/* The configuration as people really save it. */
#include "plan/config.h"
#include "sources/bandwidth/part.h"
#include "sources/events/planning.h"
#include "sources/list.h"
#include "util/cpulist.h"
#include "util/each.h"
#include "util/escape.h"
#include "util/words.h"

#include "test.h"

#define SEED 20270101

static struct config *parse(const char *text)
{
    g_autoptr(GString) bytes = g_string_new(text);

    return config_parse(source_part_types(), "f", bytes);
}

static const char *pick(GRand *random, const char *const *choices)
{
    return choices[g_rand_int_range(random, 0, (int)g_strv_length((char **)choices))];
}

#define PICK(...) pick(random, (const char *const[]){ __VA_ARGS__, NULL })

static void add_line(GString *text, GRand *random, const char *key, const char *value,
                     const char *end)
{
    g_string_append_printf(text, "%s%s", PICK("", "  ", "\t", "\xc2\xa0"), key);
    if (value)
        g_string_append_printf(text, "%s=%s%s", PICK("", " ", "\t\t"), PICK("", " ", "\t"), value);
    g_string_append_printf(text, "%s%s", PICK("", " ", " # a = b", "\t; note", "#x"), end);
    if (*end && g_rand_boolean(random))
        g_string_append_printf(text, "%s%s", PICK("", "; [events]", " # caf\xe9"), end);
}

TEST(any_way_of_saving_gives_the_same_result)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_autofree char *masks = g_strnfill(1500, 'M');
    g_autofree char *long_spec = g_strconcat("OFFCORE_RESPONSE_0:", masks, NULL);

    for (int i = 0; i < 500; i++) {
        g_autoptr(GString) text = g_string_new(PICK("", "\xef\xbb\xbf"));
        const char *end = PICK("\n", "\r\n", "\r");

        add_line(text, random, PICK("[agent]", "[Agent]", "[ AGENT ]"), NULL, end);
        add_line(text, random, PICK("presets", "PRESETS"), PICK("core energy", "Energy, core"),
                 end);
        add_line(text, random, PICK("cpus", "CPUs"), PICK("0-2,5", "5 0,1-2", "\"0-2,5\""), end);
        add_line(text, random, PICK("[bandwidth]", "[BandWidth]"), NULL, end);
        add_line(text, random, PICK("node1.max", "Node1.Max"), PICK("76.8 GB/s", "76800MB/s"), end);
        add_line(text, random, PICK("[events]", "[EVENTS]"), NULL, end);
        add_line(text, random, "Long", long_spec, end);
        add_line(text, random, "terms", "cpu/event=0x3c,umask=1/", PICK(end, ""));

        struct config *config = config_parse(source_part_types(), "f", text);
        const GArray *named = *(GArray **)config->settings[SOURCE_COUNTERS];
        const struct configured_event *first = &g_array_index(named, struct configured_event, 0);
        const struct configured_event *second = first + 1;
        assert_int_equal(config->problems->len, 0);
        assert_true(words_overlap(config->presets, "core") &&
                    words_overlap(config->presets, "energy"));
        assert_false(words_overlap(config->presets, "software bandwidth vmware"));
        assert_memory_equal(config->cpus->data, ((unsigned[]){ 0, 1, 2, 5 }), 4 * sizeof(unsigned));
        assert_int_equal(bandwidth_settings_node(config->settings[SOURCE_BANDWIDTH], 1)->peak,
                         76800000000);
        assert_string_equal(first->name, "Long");
        assert_string_equal(first->spec, long_spec);
        assert_string_equal(second->spec, "cpu/event=0x3c,umask=1/");
        config_free(config);
    }
}

TEST(each_mistake_is_named_with_its_line)
{
    static const struct {
        const char *text;
        const char *problem;
        bool broken;
    } mistakes[] = {
        { "cpus = 1", "f:1: 'cpus' needs a heading", true },
        { "[agent]\n\ncpus = 3-1", "f:3: the range '3-1' runs backwards", true },
        { "[agent]\ncpus = 9000", "highest CPU number, 8191", true },
        { "[agent]\npresets = cor", "did you mean 'core'?", true },
        { "[agent]\npresets = core\nPresets = none", "f:3: 'Presets' is already set on line 2",
          true },
        { "[agent]\npresets = all", "choose from core, software, energy, bandwidth, vmware", true },
        { "[agent]\npresets = none core", "'none' cannot stand beside", true },
        { "[smapling]\nevent = cs", "did you mean 'sampling'?", true },
        { "[sampling]\nstack = yes", "[sampling] has no setting 'stack'; did you mean 'stacks'?",
          true },
        { "[sampling]\nperiod = 9\nfrequency = 9", "f:3: set either", true },
        { "[sampling]\nidle = 0", "'idle' must be a whole number from 1 to 86400", true },
        { "[agent]\npause_group = no-such-group", "there is no group", true },
        { "[events]\nsched:sched_switch", "f:2: expected NAME = VALUE", true },
        { "[events]\na.b = cs", "f:2: 'a.b' cannot be part of a metric's name", false },
        { "[events]\na =", "f:2: 'a' has no value", false },
        { "[events]\na = c\x1b[2Js", "control character", true },
        { "[events intle]",
          "f:1: no vendor or processor family is called 'intle'; did you mean 'intel'?", true },
        { "[events amd]\na = cs\n[Events  AMD]\na = cs", "f:4: 'a' is already set on line 2",
          false },
        { "[agent amd]\ncpus = 1", "f:2: 'cpus' is under [agent amd], but only [events]", true },
        { "[event amd]\na = cs", "heading [event amd]; did you mean 'events'?", true },
        { "[agent]\npresets = software; energy",
          "f:2: ';' begins a comment, so 'energy' is left out", false },
        { "[agent]\npresets = core #Energy,core; vmware # why",
          "'#' begins a comment, so 'energy vmware' is", false },
        { "#\n[\"snb_ep\" ivb_ep]\nUOPS_ISSUED:ANY\nL1D",
          "f:2: this is a perfevent.conf; 'hwperf convert", true },
        { "[events]\n[skx]\na = cs", "f:3: 'a' is under the unknown heading [skx]", true },
        { "[bandwidth]\nnode0.max = 600 Gb/s", "not a rate in bytes", true },
        { "[bandwidth]\nnode0.max = nan GB/s", "not a rate in bytes", true },
        { "[bandwidth]\nnode3.maxx = 1 GB/s", "did you mean 'node3.max'?", true },
        { "[bandwidth]\nbytes_per_count = 0", "from 1 to", true },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        struct config *config = parse(mistakes[i].text);

        assert_int_equal(config->problems->len, 1);
        assert_contains(config->problems->pdata[0], mistakes[i].problem);
        assert_int_equal(config->broken, mistakes[i].broken);
        config_free(config);
    }
}

TEST(an_ordinary_comment_after_the_presets_is_no_mistake)
{
    static const char *const comments[] = {
        ";",      "# energy is a side channel",    "; core",
        "# none", "# also: energy, or just: none", "# \xff energy"
    };

    for (size_t i = 0; i < G_N_ELEMENTS(comments); i++) {
        g_autofree char *text = g_strconcat("[agent]\npresets = core ", comments[i], NULL);
        struct config *config = parse(text);

        assert_int_equal(config->problems->len, 0);
        assert_string_equal(config->presets, "core");
        config_free(config);
    }
}

TEST(a_printed_cpu_list_parses_to_itself)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);

    for (int i = 0; i < 100; i++) {
        g_autoptr(GArray) list = cpulist_new();
        g_autoptr(GString) text = g_string_new(NULL);

        for (unsigned cpu = 0; cpu < CPU_LIMIT; cpu += (unsigned)g_rand_int_range(random, 1, 2 + i))
            g_array_append_val(list, cpu);
        cpulist_print(list, text);

        g_autoptr(GArray) parsed = cpulist_parse(text->str, NULL);
        assert_int_equal(parsed->len, list->len);
        assert_memory_equal(parsed->data, list->data, list->len * sizeof(unsigned));
    }
}

TEST(escaped_text_is_clean_and_decodes_to_itself)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);

    for (int i = 0; i < 2000; i++) {
        g_autoptr(GString) text = g_string_new(PICK("a b,c/d%e", "\xc3\xa9\xe2\x80\x8b", "\xc3"));
        g_autoptr(GString) name = g_string_new(NULL);

        for (int j = 0; j < 8; j++)
            g_string_append_c(text, (char)g_rand_int_range(random, 1, 256));
        escape_append(name, text->str, text->len);

        g_autofree char *decoded = g_uri_unescape_string(name->str, NULL);
        assert_string_equal(decoded, text->str);
        assert_true(g_utf8_validate(name->str, -1, NULL));
        assert_null(strpbrk(name->str, " ,/\n\t\x1b\x7f"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_way_of_saving_gives_the_same_result),
        cmocka_unit_test(each_mistake_is_named_with_its_line),
        cmocka_unit_test(an_ordinary_comment_after_the_presets_is_no_mistake),
        cmocka_unit_test(a_printed_cpu_list_parses_to_itself),
        cmocka_unit_test(escaped_text_is_clean_and_decodes_to_itself),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
