/* The tables of processors, drivers and sources, and the labels that sources give. */
#include "machine.h"
#include "sources/bandwidth/platforms.h"
#include "sources/list.h"
#include "util/words.h"

#include "test.h"

#define INTEL(model, brand)                                                                        \
    "vendor_id : GenuineIntel\ncpu family : 6\nmodel : " #model "\nmodel name : " brand
#define AMD(family, model, brand)                                                                  \
    "vendor_id : AuthenticAMD\ncpu family : " #family "\nmodel : " #model "\nmodel name : " brand

/* Families and models are as the kernel has them in intel-family.h and cpu/amd.c. */
static const struct {
    const char *cpuinfo, *names;
    struct processor_quirks quirks; /* Intel's fabrics mean nothing */
} known[] = {
    { INTEL(45, "Intel(R) Xeon(R) CPU E5-2420 0"), "intel snbep", { .channels = 3 } },
    { INTEL(62, "Intel(R) Xeon(R) CPU E5-2680 v2"), "intel ivbep", { .channels = 4 } },
    { INTEL(63, "Intel(R) Xeon(R) CPU E7-8890 v3"), "intel hswep" },
    { INTEL(86, "Intel(R) Xeon(R) CPU D-1541"), "intel bdx" },
    { INTEL(85, "Intel(R) Xeon(R) Gold 6248"), "intel skx", { .channels = 6 } },
    { INTEL(85, "Intel(R) Xeon(R) Platinum 8380HL"), "intel skx", { .channels = 6 } },
    { INTEL(106, "Intel(R) Xeon(R) Platinum 8380"), "intel icx", { .channels = 8 } },
    { INTEL(134, ""), "intel snr" },
    { INTEL(143, "Intel(R) Xeon(R) Platinum 8490H"), "intel spr", { .channels = 8 } },
    { INTEL(207, "INTEL(R) XEON(R) GOLD 6548Y+"), "intel emr", { .channels = 8 } },
    { INTEL(173, ""), "intel gnr" },
    { INTEL(175, ""), "intel srf" },
    { INTEL(221, ""), "intel cwf" },
    { INTEL(182, ""), "intel grr" },
    { "vendor_id : GenuineIntel\ncpu family : 19\nmodel : 1", "intel dmr" },
    { AMD(23, 1, "AMD EPYC 7601"),
      "amd zen1 naples",
      { FABRIC_IN_EACH_DIE, .controller_is_channel = true } },
    { AMD(23, 49, "AMD EPYC 7742"),
      "amd zen2 rome",
      { FABRIC_IN_ONE_IO_DIE, .controller_is_channel = true } },
    { AMD(25, 1, "AMD EPYC 7763"),
      "amd zen3 milan",
      { FABRIC_IN_ONE_IO_DIE, .controller_is_channel = true } },
    { AMD(25, 160, "AMD EPYC 9754"),
      "amd zen4 genoa",
      { FABRIC_IN_ONE_IO_DIE, .controller_is_channel = true } },
    { AMD(25, 97, "AMD EPYC 4564P"), "amd zen4", { FABRIC_IN_ONE_IO_DIE } },
    { AMD(25, 33, "AMD Ryzen 9 5950X"), "amd zen3", { FABRIC_IN_ONE_IO_DIE } },
    { AMD(26, 17, "AMD EPYC 9965"),
      "amd zen5 turin",
      { FABRIC_IN_ONE_IO_DIE, .controller_is_channel = true } },
    { AMD(26, 80, "AMD EPYC 0000"),
      "amd zen6",
      { FABRICS_UNKNOWN, .controller_is_channel = true } },
    { AMD(23, 113, "AMD Ryzen 9 3950X"), "amd zen2", { FABRIC_IN_ONE_IO_DIE } },
    { AMD(16, 9, "AMD Opteron(tm) Processor 6174"), "amd istanbul", { FABRIC_IN_EACH_DIE } },
    { AMD(21, 1, "AMD Opteron(TM) Processor 6276"), "amd fam15h", { FABRIC_IN_EACH_DIE } },
    { INTEL(85, "\nstepping : 4"), "intel skx" },
    { INTEL(85, "\nstepping : 7"), "intel skx clx" },
    { INTEL(85, "\nstepping : 11"), "intel skx clx" },
    { INTEL(15, ""), "intel core2" },
    { INTEL(44, ""), "intel wsmep" },
    { INTEL(60, ""), "intel hsw" },
    { INTEL(158, ""), "intel skl" },
    { INTEL(183, ""), "intel rpl" },
    { INTEL(1, ""), "intel" },
    { "CPU implementer : 0x41\nCPU part : 0xd0c", "arm neoverse-n1" },
    { "CPU implementer : 0x41\nCPU part : 0xd4f", "arm neoverse-v2" },
    { "CPU implementer : 0xc0\nCPU part : 0xac3", "arm ampereone" },
    { "CPU implementer : 0x41\nCPU part : 0xd08", "arm" },
    { "cpu : POWER8E (raw), altivec supported", "power ibm power8" },
    { "cpu : POWER10 (architected), altivec supported", "power ibm power10" },
    { "cpu : Power11 (architected), altivec supported", "power ibm power11" },
    { "vendor_id : CentaurHauls\ncpu family : 6\nmodel : 15", "" },
};

static struct processor processor_of(const char *cpuinfo)
{
    struct machine machine = { g_dir_make_tmp("hwperf-machine.XXXXXX", NULL) };

    machine_putf(&machine, cpuinfo, "proc/cpuinfo");

    const struct processor processor = processor_read(machine.root);
    machine_remove(&machine);
    return processor;
}

TEST(each_processor_gets_its_name_and_quirks)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        const struct processor processor = processor_of(known[i].cpuinfo);

        assert_string_equal(processor.names, known[i].names);
        assert_int_equal(processor.quirks.channels, known[i].quirks.channels);
        assert_int_equal(processor.quirks.controller_is_channel,
                         known[i].quirks.controller_is_channel);
        if (strstr(known[i].cpuinfo, "AMD"))
            assert_int_equal(processor.quirks.fabrics, known[i].quirks.fabrics);
    }
}

TEST(the_narrowest_name_that_fits_gives_the_rank)
{
    const struct processor genoa = processor_of(AMD(25, 17, "AMD EPYC 9654"));

    assert_string_equal(genoa.id, "AuthenticAMD-19-11");
    assert_int_equal(processor_fit(&genoa, "intel zen3 milan"), RANK_NONE);
    assert_int_equal(processor_fit(&genoa, "spr amd"), RANK_VENDOR);
    assert_int_equal(processor_fit(&genoa, "zen4 amd turin"), RANK_FAMILY);
    assert_int_equal(processor_fit(&genoa, "genoa zen4"), RANK_PRODUCT);
}

TEST(the_brand_is_that_of_the_first_cpu_on_each_architecture)
{
    const struct processor arm = processor_of("processor : 0\nCPU implementer : 0x41\nCPU part : "
                                              "0xd0c\n\nprocessor : 1\nCPU part : 0xd40");
    const struct processor power =
        processor_of("\nprocessor : 0\ncpu : POWER9, altivec supported\n\ncpu : other");

    assert_string_equal(arm.brand, "0x41 0xd0c");
    assert_string_equal(power.brand, "POWER9, altivec supported");
}

TEST(every_processor_that_a_platform_names_exists)
{
    for (const struct platform *platform = platforms; platform->name; platform++) {
        g_auto(GStrv) names = g_strsplit(platform->processors ?: "", " ", -1);

        for (char **name = names; *name; name++) {
            size_t i = 0;

            while (i < G_N_ELEMENTS(known) && !words_overlap(known[i].names, *name))
                i++;
            assert_in_range(i, 0, G_N_ELEMENTS(known) - 1);
        }
    }
}

TEST(each_domain_has_one_owner_and_each_metric_a_known_domain)
{
    for (unsigned id = 0; sources[id]; id++) {
        for (const struct domain_type *type = sources[id]->domains; type && type->number; type++) {
            assert_in_range(type->number, 1, DOMAIN_LIMIT - 1);
            assert_ptr_equal(sources_find_domain(sources, type->number, NULL), type);
        }
        for (const struct metric *metric = sources[id]->metrics; metric->name; metric++)
            assert_true(!metric->domain || sources_find_domain(sources, metric->domain, NULL));
    }
}

TEST(labels_are_any_list_and_their_text_stays_text)
{
    const struct label labels[] = {
        { "unit", NOWHERE, "a\",\"b\\\xff" }, { "node", NOWHERE }, { "job", 7 }, { 0 }
    };
    struct domains domains;
    pmLabelSet *set = NULL;

    domains_init(&domains);
    domain_add(&domains, DOMAIN_CPU, 3, "name", labels, NULL);
    assert_int_equal(domain_labels(&domains, DOMAIN_CPU, 3, &set), 2);
    assert_string_equal(set->json, "{\"unit\":\"a\\\",\\\"b\\\\\xef\xbf\xbd\",\"job\":7}");
    pmFreeLabelSets(set, 1);
    domains_clear(&domains);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_processor_gets_its_name_and_quirks),
        cmocka_unit_test(the_narrowest_name_that_fits_gives_the_rank),
        cmocka_unit_test(the_brand_is_that_of_the_first_cpu_on_each_architecture),
        cmocka_unit_test(every_processor_that_a_platform_names_exists),
        cmocka_unit_test(each_domain_has_one_owner_and_each_metric_a_known_domain),
        cmocka_unit_test(labels_are_any_list_and_their_text_stays_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
