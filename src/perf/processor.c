#include "perf/processor.h"

#include "util/words.h"

#include <stdio.h>
#include <string.h>

#define INTEL(models) "^GenuineIntel-6-(" models ") "
/* A dot among the models must not take the space after a model of one digit. */
#define AMD(models) "^AuthenticAMD-(" models ")(?<! ) "
#define ARM(parts) "^-0-0 (.* )?(" parts ") "
#define POWER(generation) "(?i)^-0-0 POWER" generation
#define EPYC(models) "^AuthenticAMD-(" models ")(?<! ) .*EPYC"
#define XEON_SCALABLE(numbers) "(?i)(Bronze|Silver|Gold|Platinum) [3-8]" numbers

/*
 * A pattern is a regular expression over "VENDOR-FAMILY-MODEL BRAND stepping N", with the numbers
 * in hexadecimal. Every row that fits adds its name; for each quirk, the first that has it decides.
 * Users write the names in headings, so none may change. A broader one goes before a narrower.
 */
static const struct model {
    const char *pattern;
    const char *name;
    enum name_rank rank; /* if not a family's */
    struct processor_quirks quirks;
} models[] = {
    { "^GenuineIntel-", "intel", RANK_VENDOR },
    { "^AuthenticAMD-", "amd", RANK_VENDOR },
    { ARM("0x\\w\\w 0x\\w\\w\\w"), "arm", RANK_VENDOR },
    { POWER("\\d"), "power", RANK_VENDOR },
    { POWER("\\d"), "ibm", RANK_VENDOR },

    { INTEL("F|16|17|1D"), "core2" },
    { INTEL("1A|1E|1F"), "nhm" },
    { INTEL("25"), "wsm" },
    { INTEL("2A"), "snb" },
    { INTEL("3A"), "ivb" },
    { INTEL("3C|45|46"), "hsw" },
    { INTEL("3D|47"), "bdw" },
    { INTEL("4E|5E|8E|9E|A5|A6"), "skl" },
    { INTEL("7D|7E"), "icl" },
    { INTEL("8C|8D"), "tgl" },
    { INTEL("A7"), "rkl" },
    { INTEL("97|9A|BE"), "adl" },
    { INTEL("B7|BA|BF"), "rpl" },
    { INTEL("AA|AC"), "mtl" },
    { INTEL("B5|C5|C6"), "arl" },
    { INTEL("BD"), "lnl" },
    { INTEL("CC|E5"), "ptl" },
    { INTEL("1C|26|27|35|36"), "bonnell" },
    { INTEL("37|4A|4C|4D|5A"), "slm" },
    { INTEL("5C|5F|7A"), "glm" },
    { INTEL("96|9C"), "tmt" },
    { INTEL("57"), "knl" },
    { INTEL("85"), "knm" },

    { INTEL("2E"), "nhmex" },
    { INTEL("2C"), "wsmep" },
    { INTEL("2F"), "wsmex" },
    { INTEL("2D"), "snbep" },
    { INTEL("3E"), "ivbep" },
    { INTEL("3F"), "hswep" },
    { INTEL("4F|56"), "bdx" },
    { INTEL("55"), "skx" },
    { INTEL("55") ".* stepping [5-9A-F]$", "clx", RANK_PRODUCT },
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

    { AMD("10-2"), "barcelona" },
    { AMD("10-[456]"), "shanghai" },
    { AMD("10-[89A]"), "istanbul" },
    { AMD("15-..?"), "fam15h" },
    { AMD("16-..?"), "fam16h" },
    { AMD("17-[125]?."), "zen1" },
    { AMD("17-[346-9A]."), "zen2" },
    { AMD("19-[2-5]?."), "zen3" },
    { AMD("19-[16-9A]."), "zen4" },
    { AMD("1A-([1-467]?.|D[0-7])"), "zen5" },
    { AMD("1A-([589ACE].|D[89A-F])"), "zen6" },
    { EPYC("17-[12]?."), "naples", RANK_PRODUCT },
    { EPYC("17-[3-9A-F]."), "rome", RANK_PRODUCT },
    { EPYC("19-."), "milan", RANK_PRODUCT },
    { EPYC("19-[1A]."), "genoa", RANK_PRODUCT },
    { EPYC("1A-[12]?."), "turin", RANK_PRODUCT },
    /* Zen 2 to 5. Zen 6 shares a family with Zen 5. */
    { "^\\w*-(17-[3-9A-F].|19-..?|1A-[1-467]?.) ", .quirks.fabrics = FABRIC_IN_ONE_IO_DIE },
    { "^\\w*-(.|1[0-8])-", .quirks.fabrics = FABRIC_IN_EACH_DIE },
    /* On a Ryzen, which an EPYC 4004 also is, a controller may drive half a DIMM. */
    { "EPYC (?!4\\d\\d[45])", .quirks.controller_is_channel = true },

    { ARM("0x41 0xd0c"), "neoverse-n1" },
    { ARM("0x41 0xd49|0x6d 0xd49"), "neoverse-n2" },
    { ARM("0x41 0xd49|0x6d 0xd49") "stepping [012]$", .quirks.stall_slots_hold_cycles = true },
    { ARM("0x41 0xd8e"), "neoverse-n3" },
    { ARM("0x41 0xd40"), "neoverse-v1" },
    { ARM("0x41 0xd4f"), "neoverse-v2" },
    { ARM("0x41 0xd8[34]"), "neoverse-v3" },
    { ARM("0xc0 0xac[34]"), "ampereone" },
    { ARM("0x42 0x516|0x43 0x0af"), "thunderx2" },
    { ARM("0x46 0x001"), "a64fx" },
    { ARM("0x48 0xd01"), "kunpeng920" },

    { POWER("7"), "power7" },
    { POWER("8"), "power8" },
    { POWER("9"), "power9" },
    { POWER("10"), "power10" },
    { POWER("11"), "power11" },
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
        quirks->stall_slots_hold_cycles |= model->quirks.stall_slots_hold_cycles;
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
    unsigned family = 0, model = 0, stepping = 0;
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
        else if (g_str_equal(key, "stepping") || g_str_equal(key, "CPU revision"))
            stepping |= (unsigned)g_ascii_strtoull(parts[1], NULL, 10);
        else if (g_str_equal(key, "CPU variant")) /* r1p2 is stepping 12 */
            stepping |= (unsigned)g_ascii_strtoull(parts[1], NULL, 16) << 4;
        else if (g_strv_contains(brands, key))
            add_word(processor.brand, sizeof(processor.brand), g_strstrip(parts[1]));
        if (g_str_equal(key, "flags")) {
            processor.has_several_fabrics = strstr(parts[1], " amd_dcm") != NULL;
            processor.is_guest = strstr(parts[1], " hypervisor") != NULL;
        }
    }
    if (file)
        fclose(file);
    g_snprintf(processor.id, sizeof(processor.id), "%s-%X-%X", vendor, family, model);

    g_autofree char *identity =
        g_strdup_printf("%s %s stepping %X", processor.id, processor.brand, stepping);
    look_up(&processor, identity);
    return processor;
}

bool processor_is(const struct processor *processor, const char *names)
{
    return words_overlap(processor->names, names);
}

enum name_rank processor_name_rank(const char *name)
{
    for (const struct model *model = models; model < models + G_N_ELEMENTS(models); model++)
        if (g_strcmp0(model->name, name) == 0)
            return model->rank ?: RANK_FAMILY;
    return RANK_NONE;
}

enum name_rank processor_fit(const struct processor *processor, const char *names)
{
    g_auto(GStrv) own = g_strsplit(processor->names, " ", -1);
    enum name_rank best = RANK_NONE;

    for (char **name = own; *name; name++)
        if (words_overlap(*name, names))
            best = MAX(best, processor_name_rank(*name));
    return best;
}

void processor_suggest_name(struct nearest *nearest)
{
    for (const struct model *model = models; model < models + G_N_ELEMENTS(models); model++)
        if (model->name)
            nearest_consider(nearest, model->name);
}
