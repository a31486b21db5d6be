#include "perf/processor.h"

#include "util/words.h"

#include <stdio.h>
#include <string.h>

#define INTEL(models) "^GenuineIntel-6-(" models ") "
#define EPYC(models) "^AuthenticAMD-(" models ") .*EPYC"
#define XEON_SCALABLE(numbers) "(?i)(Bronze|Silver|Gold|Platinum) [3-8]" numbers

/*
 * A pattern is a regular expression over "VENDOR-FAMILY-MODEL BRAND", with the numbers in
 * hexadecimal. Every row that fits adds its name; for each quirk, the first that has it decides.
 */
static const struct model {
    const char *pattern;
    const char *name;
    struct processor_quirks quirks;
} models[] = {
    { INTEL("2D"), "snbep" },
    { INTEL("3E"), "ivbep" },
    { INTEL("3F"), "hswep" },
    { INTEL("4F|56"), "bdx" },
    { INTEL("55"), "skx" },
    { INTEL("6A|6C"), "icx" },
    { INTEL("86"), "snr" },
    { INTEL("8F"), "spr" },
    { INTEL("CF"), "emr" },
    { INTEL("AD|AE"), "gnr" },
    { INTEL("AF"), "srf" },
    { INTEL("DD"), "cwf" },
    { INTEL("B6"), "grr" },
    { "^GenuineIntel-13-1 ", "dmr" },
    { "E5-[12]4\\d\\d", .quirks.channels = 3 },
    { "E5-[124]6\\d\\d", .quirks.channels = 4 },
    /* Cooper Lake is numbered like Ice Lake, and ends in H. */
    { XEON_SCALABLE("([12]\\d\\d|3\\d\\dH)"), .quirks.channels = 6 },
    { XEON_SCALABLE("[345]\\d\\d"), .quirks.channels = 8 },

    { EPYC("17-[12]?."), "naples" },
    { EPYC("17-[3-9A-F]."), "rome" },
    { EPYC("19-."), "milan" },
    { EPYC("19-[1A]."), "genoa" },
    { EPYC("1A-[12]?."), "turin" },
    /* Zen 2 to 5. Zen 6 shares a family with Zen 5. */
    { "^\\w*-(17-[3-9A-F].|19-..?|1A-[1-467]?.) ", .quirks.fabrics = FABRIC_IN_ONE_IO_DIE },
    { "^\\w*-(.|1[0-8])-", .quirks.fabrics = FABRIC_IN_EACH_DIE },
    /* On a Ryzen, which an EPYC 4004 also is, a controller may drive half a DIMM. */
    { "EPYC (?!4\\d\\d[45])", .quirks.controller_is_channel = true },
};

static void add_word(char *words, size_t size, const char *word)
{
    g_strlcat(words, *words ? " " : "", size);
    g_strlcat(words, word, size);
}

static void look_up(struct processor *processor, const char *identity)
{
    struct processor_quirks *quirks = &processor->quirks;

    for (const struct model *model = models; model < models + G_N_ELEMENTS(models); model++) {
        if (!g_regex_match_simple(model->pattern, identity, G_REGEX_RAW, 0))
            continue;
        if (model->name)
            add_word(processor->names, sizeof(processor->names), model->name);
        quirks->fabrics = quirks->fabrics ?: model->quirks.fabrics;
        quirks->channels = quirks->channels ?: model->quirks.channels;
        quirks->controller_is_channel |= model->quirks.controller_is_channel;
    }
    if (processor->has_several_fabrics && quirks->fabrics == FABRIC_IN_ONE_IO_DIE)
        quirks->fabrics = FABRICS_UNKNOWN;
}

/* hwloc parses these lines only where a capture also records the architecture. */
struct processor processor_read(const char *root)
{
    static const char *const brands[] = { "model name", "cpu", "CPU implementer", "CPU part",
                                          NULL };
    g_autofree char *path = g_strconcat(root, "/proc/cpuinfo", NULL);
    FILE *file = fopen(path, "re");
    struct processor processor = { 0 };
    g_autofree char *line = NULL;
    char vendor[16] = "";
    unsigned family = 0, model = 0;
    size_t size = 0;

    /* An empty line ends the first CPU's part. */
    while (file && getline(&line, &size, file) > (*processor.brand || *vendor ? 1 : 0)) {
        g_auto(GStrv) parts = g_strsplit(line, ":", 2);
        const char *key = parts[0] && parts[1] ? g_strstrip(parts[0]) : "";

        if (g_str_equal(key, "vendor_id"))
            g_strlcpy(vendor, g_strstrip(parts[1]), sizeof(vendor));
        else if (g_str_equal(key, "cpu family"))
            family = (unsigned)g_ascii_strtoull(parts[1], NULL, 10);
        else if (g_str_equal(key, "model"))
            model = (unsigned)g_ascii_strtoull(parts[1], NULL, 10);
        else if (g_strv_contains(brands, key))
            add_word(processor.brand, sizeof(processor.brand), g_strstrip(parts[1]));
        else if (g_str_equal(key, "flags"))
            processor.has_several_fabrics = strstr(parts[1], " amd_dcm") != NULL;
    }
    if (file)
        fclose(file);

    g_autofree char *identity =
        g_strdup_printf("%s-%X-%X %s", vendor, family, model, processor.brand);
    look_up(&processor, identity);
    return processor;
}

bool processor_is(const struct processor *processor, const char *names)
{
    return words_overlap(processor->names, names);
}
