#include "plan/perfevent_spelling.h"

#include "perf/generic.h"
#include "perf/libpfm_calls.h"
#include "plan/builtins.h"
#include "plan/identifiers.h"
#include "plan/perfevent_tables.h"
#include "util/each.h"
#include "util/words.h"

#include <inttypes.h>
#include <string.h>

#define BOX_LIMIT 63
#define SUFFIX_ROOM 7
#define SPEC_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.:="

/* Their northbridge is counted through the cores' PMU. */
#define FAMILY_10H "barcelona shanghai istanbul"

static const struct {
    const char *events; /* in lower case */
    const char *spec;   /* NULL for a power limit */
} synonyms[] = {
    /* Under the built-in NAMEs, these take no second counter beside the "core" preset. */
    { "unhalted_core_cycles cpu-cycles perf_count_hw_cpu_cycles", "cycles" },
    { "instruction_retired instructions_retired retired_instructions perf_count_hw_instructions",
      "instructions" },
    { "llc_misses last_level_cache_misses", "cache-misses" },
    { "llc_references last_level_cache_references", "cache-references" },
    { "rapl:package_energy rapl_energy_pkg", "power/energy-pkg/" },
    { "rapl:dram_energy rapl_energy_dram", "power/energy-ram/" },
    { "rapl:pp0_energy rapl_energy_cores", "power/energy-cores/" },
    { "rapl:pp1_energy rapl_energy_gpu", "power/energy-gpu/" },
    { "rapl_energy_psys", "power/energy-psys/" },
    { "rapl:thermal_spec rapl:minimum_power rapl:maximum_power" },
};

struct speller {
    GHashTable *box_counts; /* "snbep_unc_imc" to how many such boxes libpfm has */
    GHashTable *kept_apart; /* events whose boxes a derived event tells apart */
    GHashTable *meanings;   /* each NAME to the words that it was made from */
};

/* How a list of lines names the boxes of one event. */
struct tally {
    unsigned boxes, lines;
    uint64_t named;
    const struct perfevent_line *first;
    bool scales_differ;
};

static GHashTable *new_string_table(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

static size_t without_number(const char *text, size_t length)
{
    while (length && g_ascii_isdigit(text[length - 1]))
        length--;
    return length;
}

/* Without libpfm no kind of box is known to be named in full, so each keeps its line. */
static void count_boxes(GHashTable *counts)
{
    struct libpfm_calls pfm = { 0 };

    if (!libpfm_load(&pfm, NULL))
        return;
    pfm.initialize();
    /* The bound leaves room for a library that is newer than its header. */
    for (pfm_pmu_t pmu = 0; pmu < PFM_PMU_MAX + 1024; pmu++) {
        pfm_pmu_info_t info = { .size = sizeof(info) };

        if (pfm.get_pmu_info(pmu, &info) != PFM_SUCCESS || info.type != PFM_PMU_TYPE_UNCORE)
            continue;

        char *kind = g_strndup(info.name, without_number(info.name, strlen(info.name)));
        const unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, kind));
        g_hash_table_insert(counts, kind, GUINT_TO_POINTER(count + 1));
    }
}

/* "imc::E" for "imc2::E", or NULL unless libpfm has that box among several. The caller frees it. */
static char *on_every_box(const struct speller *speller, const char *event, unsigned *box,
                          unsigned *boxes)
{
    const char *colons = strstr(event, "::");
    const size_t length = colons ? without_number(event, (size_t)(colons - event)) : 0;
    g_autofree char *kind = g_ascii_strdown(event, (gssize)length);
    const uint64_t number = g_ascii_strtoull(event + length, NULL, 10);

    *boxes = GPOINTER_TO_UINT(g_hash_table_lookup(speller->box_counts, kind));
    *box = (unsigned)number;
    if (*boxes < 2 || *boxes > BOX_LIMIT || event + length == colons || number >= *boxes)
        return NULL;
    return g_strconcat(kind, colons, NULL);
}

static GHashTable *tally_boxes(const struct speller *speller, const GPtrArray *lines)
{
    GHashTable *tallies = new_string_table(g_free);

    for_each_pointer(const struct perfevent_line, line, lines) {
        unsigned box = 0, boxes = 0;
        g_autofree char *event = on_every_box(speller, line->event, &box, &boxes);

        if (!event)
            continue;

        struct tally *tally = g_hash_table_lookup(tallies, event);
        if (!tally) {
            tally = g_new(struct tally, 1);
            *tally = (struct tally){ .boxes = boxes, .first = line };
            g_hash_table_insert(tallies, g_steal_pointer(&event), tally);
        }
        tally->lines++;
        tally->named |= UINT64_C(1) << box;
        tally->scales_differ |= line->scale != tally->first->scale ||
                                line->has_kernel_scale != tally->first->has_kernel_scale;
    }
    return tallies;
}

static bool names_every_box(const struct tally *tally)
{
    return (unsigned)__builtin_popcountll(tally->named) == tally->boxes;
}

static void keep_apart_if_uneven(void *event, void *value, void *kept_apart)
{
    const struct tally *tally = value;

    if (!names_every_box(tally) || tally->lines != tally->boxes || tally->scales_differ)
        g_hash_table_add(kept_apart, g_strdup(event));
}

struct speller *speller_new(const GPtrArray *sections)
{
    struct speller *speller = g_new(struct speller, 1);

    *speller = (struct speller){ new_string_table(NULL), new_string_table(NULL),
                                 new_string_table(g_free) };
    count_boxes(speller->box_counts);
    for_each_pointer(const struct perfevent_section, section, sections) {
        if (section->kind != SECTION_DERIVED)
            continue;

        g_autoptr(GHashTable) tallies = tally_boxes(speller, section->lines);
        g_hash_table_foreach(tallies, keep_apart_if_uneven, speller->kept_apart);
    }
    return speller;
}

void speller_free(struct speller *speller)
{
    if (!speller)
        return;
    g_hash_table_unref(speller->box_counts);
    g_hash_table_unref(speller->kept_apart);
    g_hash_table_unref(speller->meanings);
    g_free(speller);
}

static const char *after_table(const char *event)
{
    const char *colons = strstr(event, "::");

    return colons ? colons + 2 : event;
}

static bool find_synonym(struct spelling *spelling, const char *event)
{
    g_autofree char *lower = g_ascii_strdown(after_table(event), -1);

    for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++) {
        if (!words_overlap(lower, synonyms[i].events))
            continue;
        spelling->spec = g_strdup(synonyms[i].spec);
        spelling->refusal = synonyms[i].spec ? NULL : "it is a power limit, not a counter";
        return true;
    }
    return false;
}

static void spell_dynamic(struct spelling *spelling)
{
    const struct perfevent_line *line = spelling->line;
    g_auto(GStrv) parts = g_strsplit(line->event, ".", 2);
    struct encoding unused;

    if (!parts[1] || !*parts[1])
        spelling->refusal = "under [dynamic], an event is written PMU.EVENT";
    else if (!words_overlap(parts[0], "cpu software") || !generic_find(parts[1], &unused))
        spelling->spec = g_strdup_printf("%s/%s%s/", parts[0], parts[1], line->terms->str);
    else if (!find_synonym(spelling, parts[1]))
        spelling->spec = g_strdup(parts[1]);
}

static void spell(const struct speller *speller, GHashTable *tallies, const char *processors,
                  struct spelling *spelling)
{
    const struct perfevent_line *line = spelling->line;
    unsigned box = 0, boxes = 0;
    g_autofree char *merged = on_every_box(speller, line->event, &box, &boxes);

    if (line->event[strspn(line->event, SPEC_CHARACTERS)]) {
        spelling->refusal = "no event has such characters in its name";
    } else if (line->is_dynamic) {
        spell_dynamic(spelling);
    } else if (line->place == ON_EACH_NODE && words_overlap(processors, FAMILY_10H)) {
        spelling->refusal = "every core would count its node's events, and the sums would be wrong";
    } else if (g_str_has_prefix(line->event, "RAW:")) {
        spelling->spec = line->has_code ? g_strdup_printf("r%04" PRIx64, line->code) : NULL;
        spelling->refusal = line->has_code ? NULL : "it has no rawcode=";
    } else if (merged && names_every_box(g_hash_table_lookup(tallies, merged)) &&
               !g_hash_table_contains(speller->kept_apart, merged)) {
        spelling->spec = g_steal_pointer(&merged);
        spelling->boxes = boxes;
    } else if (!find_synonym(spelling, line->event)) {
        spelling->spec = g_strdup(line->event);
    }
}

/* What the NAME stands for. It leaves the processor out, so that a fleet's NAMEs agree. */
static char *meaning_of(const struct spelling *spelling)
{
    const char *spec = spelling->spec;
    const char *unit = strstr(spec, "_unc_");

    if (!spelling->line->is_dynamic && g_str_has_prefix(spelling->line->event, "RAW:"))
        return g_ascii_strdown(spelling->line->event, -1);
    if (unit && unit < after_table(spec))
        return g_ascii_strdown(unit + strlen("_unc_"), -1);
    return g_ascii_strdown(spelling_is_uncore(spelling) ? spec : after_table(spec), -1);
}

char *spelling_name_for(const char *text)
{
    GString *name = g_string_new(NULL);

    for (const char *at = text; *at && name->len < NAME_LIMIT - SUFFIX_ROOM; at++) {
        if (!name->len && g_ascii_isdigit(*at))
            g_string_append(name, "event_");
        if (g_ascii_isalnum(*at))
            g_string_append_c(name, g_ascii_tolower(*at));
        else if (name->len && name->str[name->len - 1] != '_')
            g_string_append_c(name, '_');
    }
    if (name->len && name->str[name->len - 1] == '_')
        g_string_truncate(name, name->len - 1);
    return g_string_free(name->len ? name : g_string_assign(name, "event"), FALSE);
}

/* "imc::unc_m_cas_count:rd" gives imc_cas_count_rd, and "power/energy-gpu/" energy_gpu_uj. */
static char *stem_of(const char *meaning)
{
    static const char *const noise =
        "^(raw:|cpu/|power/(?=energy-)|uncore_)|(?<=::)unc_[a-z0-9]{1,2}_";
    g_auto(GStrv) parts = g_regex_split_simple(noise, meaning, G_REGEX_NO_AUTO_CAPTURE, 0);
    g_autofree char *plain = g_strjoinv("", parts);
    g_autofree char *words =
        g_strconcat(plain, g_str_has_prefix(meaning, "power/energy-") ? "uj" : "", NULL);

    return spelling_name_for(words);
}

/* `specs` has the NAMEs that are under this heading already. */
static void choose_name(struct speller *speller, GHashTable *specs, struct spelling *spelling)
{
    g_autofree char *meaning = meaning_of(spelling);
    g_autofree char *stem = stem_of(meaning);

    for (const struct builtin_event *builtin = builtin_events; builtin->name; builtin++)
        if (g_str_equal(builtin->spec, spelling->spec))
            spelling->name = g_strdup(builtin->name);
    for (unsigned number = 1; !spelling->name; number++) {
        g_autofree char *name =
            number > 1 ? g_strdup_printf("%s_%u", stem, number) : g_strdup(stem);
        const char *its_meaning = g_hash_table_lookup(speller->meanings, name);
        const char *its_spec = g_hash_table_lookup(specs, name);

        if (builtin_event_named(name) || (its_meaning && !g_str_equal(its_meaning, meaning)) ||
            (its_spec && g_ascii_strcasecmp(its_spec, spelling->spec) != 0))
            continue;
        g_hash_table_insert(speller->meanings, g_strdup(name), g_strdup(meaning));
        spelling->name = g_steal_pointer(&name);
    }
    spelling->is_repeat = !g_hash_table_insert(specs, spelling->name, spelling->spec);
}

static void spelling_clear(void *data)
{
    struct spelling *spelling = data;

    g_free(spelling->name);
    g_free(spelling->spec);
}

GArray *speller_spell(struct speller *speller, const GPtrArray *lines, const char *processors)
{
    GArray *spellings = g_array_new(FALSE, FALSE, sizeof(struct spelling));
    g_autoptr(GHashTable) tallies = tally_boxes(speller, lines);
    g_autoptr(GHashTable) specs = g_hash_table_new(g_str_hash, g_str_equal);

    g_array_set_clear_func(spellings, spelling_clear);
    for_each_pointer(const struct perfevent_line, line, lines) {
        struct spelling spelling = { line };

        spell(speller, tallies, processors, &spelling);
        if (spelling.spec)
            choose_name(speller, specs, &spelling);
        g_array_append_val(spellings, spelling);
    }
    return spellings;
}

bool spelling_is_uncore(const struct spelling *spelling)
{
    const char *spec = spelling->spec;
    const char *event = after_table(spec);
    g_autofree char *table = g_strndup(spec, event == spec ? 0 : (size_t)(event - spec) - 2);

    return perfevent_table_is_unit(table) || g_ascii_strncasecmp(event, "UNC_", 4) == 0 ||
           g_str_has_prefix(spec, "power/") || g_str_has_prefix(spec, "uncore_");
}
