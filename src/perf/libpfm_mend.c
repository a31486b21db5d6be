#include "perf/libpfm_mend.h"

#include "perf/libpfm_errata.h"
#include "perf/processor.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Fields of Intel's event select registers. */
#define EVENT_FIELD UINT64_C(0xff)
#define UNIT_MASK_FIELD UINT64_C(0xff00)
#define SPILT_UNIT_MASK UINT64_C(0x10000) /* some of libpfm's wrong masks have nine bits */
#define EVENT_EXTENSION (UINT64_C(1) << 21)
#define COUNTER_MASK_FIELD UINT64_C(0xff000000)

/* A spec as libpfm understands it, with aliases and defaults spelt out. */
struct meaning {
    char *name; /* EVENT:UNIT_MASK:..., without the modifiers */
    uint64_t config[CONFIG_WORDS];
};

/* The caller frees its name, which is NULL if libpfm refuses the spec. */
static struct meaning meaning_of(const struct libpfm_calls *pfm, const char *spec)
{
    struct perf_event_attr attr = { .size = sizeof(attr) };
    char *full = NULL; /* PMU::EVENT:UNIT_MASK:...:MODIFIER=VALUE:... */
    pfm_perf_encode_arg_t argument = { .attr = &attr, .fstr = &full, .size = sizeof(argument) };

    if (pfm->get_os_event_encoding(spec, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument) !=
        PFM_SUCCESS)
        return (struct meaning){ 0 };

    /* After 4.13, libpfm does not spell out an event that takes no modifiers. */
    g_auto(GStrv) words = g_strsplit_set(strstr(full ?: spec, "::") + 2, ":.", -1);
    GString *name = g_string_new(words[0]);
    for (char **word = words + 1; *word; word++)
        if (!strchr(*word, '='))
            g_string_append_printf(name, ":%s", *word);
    free(full);
    return (struct meaning){ g_string_free(name, FALSE),
                             { attr.config, attr.config1, attr.config2 } };
}

/*
 * Looks at the unit masks as they were typed and as they are meant, since either an alias or its
 * target may be wrong. Sets *culprit to the faulty name, which the caller frees.
 */
static const struct erratum *find_erratum(const char *table, const char *spec, const char *meant,
                                          char **culprit)
{
    const int event_length = (int)strcspn(meant, ":");
    g_autofree char *both = g_strconcat(strstr(spec, "::") + 2, meant + event_length, NULL);
    g_auto(GStrv) words = g_strsplit_set(both, ":.,", -1);

    for (char **word = words; *word; word++) {
        g_autofree char *name = word == words
                                    ? g_strndup(meant, (size_t)event_length)
                                    : g_strdup_printf("%.*s:%s", event_length, meant, *word);
        const struct erratum *erratum = libpfm_erratum(table, name);

        if (erratum) {
            *culprit = g_steal_pointer(&name);
            return erratum;
        }
    }
    return NULL;
}

/* The bits that must change in what libpfm makes of the erratum's name alone. */
static void find_changes(const struct erratum *erratum, const uint64_t alone[CONFIG_WORDS],
                         uint64_t changes[CONFIG_WORDS])
{
    if (erratum->kind == ERRATUM_UNIT_MASK) {
        changes[0] = (alone[0] & (UNIT_MASK_FIELD | SPILT_UNIT_MASK)) ^ erratum->config << 8;
    } else {
        changes[0] = alone[0] ^ erratum->config;
        changes[1] = alone[1] ^ erratum->config1;
    }
}

/* Whether the user's modifiers, which are what `config` adds to `alone`, leave `changes` valid. */
static bool modifiers_stay_clear(const uint64_t config[CONFIG_WORDS],
                                 const uint64_t alone[CONFIG_WORDS],
                                 const uint64_t changes[CONFIG_WORDS])
{
    const uint64_t fields = changes[0] | (changes[0] & COUNTER_MASK_FIELD ? COUNTER_MASK_FIELD : 0);

    return !((config[0] ^ alone[0]) & fields) && (!changes[1] || config[1] == alone[1]);
}

static bool apply_errata(const struct libpfm_calls *pfm, const char *table, const char *spec,
                         const char *meant, uint64_t config[CONFIG_WORDS], GError **error)
{
    g_autofree char *culprit = NULL;
    const struct erratum *erratum = find_erratum(table, spec, meant, &culprit);

    if (!erratum)
        return true;
    if (erratum->kind == ERRATUM_NO_CODE)
        return fail(error, ERROR_UNSUPPORTED, "libpfm has %s, but this processor does not",
                    culprit);

    g_autofree char *culprit_spec = g_strconcat(table, "::", culprit, NULL);
    const struct meaning alone = meaning_of(pfm, culprit_spec);
    const bool is_alone = g_strcmp0(alone.name, meant) == 0;
    uint64_t changes[CONFIG_WORDS] = { 0 };

    g_free(alone.name);
    find_changes(erratum, alone.config, changes);
    if ((changes[0] || changes[1]) &&
        !(is_alone && modifiers_stay_clear(config, alone.config, changes)))
        return fail(error, ERROR_UNSUPPORTED,
                    "libpfm has a wrong code for %s, which cannot be put right in this "
                    "combination; count it alone, or build on its code, 0x%" PRIx64,
                    culprit, alone.config[0] ^ changes[0]);
    config[0] ^= changes[0];
    config[1] ^= changes[1];
    return true;
}

/* On an Intel core, event 0 stands for a fixed counter or a top-down metric, or is a lost code. */
static bool has_lost_its_event(const pfm_pmu_info_t *table, const char *meant, uint64_t config)
{
    static const struct {
        uint64_t first, last;
        const char *name;
    } pseudo_events[] = {
        { 0x0100, 0x0100, "INST_RETIRED:*" },
        { 0x0300, 0x0300, "*REF*" },
        { 0x0400, 0x0400, "TOPDOWN*:SLOTS" },
        { 0x8000, 0x8700, "TOPDOWN_M:*" },
    };
    const uint64_t unit_mask = config & UNIT_MASK_FIELD;

    if (!IS_X86 || table->type != PFM_PMU_TYPE_CORE || g_str_has_prefix(table->name, "amd64") ||
        config & EVENT_FIELD)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(pseudo_events); i++)
        if (unit_mask >= pseudo_events[i].first && unit_mask <= pseudo_events[i].last &&
            fnmatch(pseudo_events[i].name, meant, FNM_CASEFOLD) == 0)
            return false;
    return true;
}

/* These drivers clear the ninth bit of the event, and so count the event that has the other eight.
 */
static bool is_cut_by_the_kernel(const pfm_pmu_info_t *table, uint64_t config)
{
    return config & EVENT_EXTENSION &&
           (g_str_equal(table->name, "snbep_unc_pcu") || g_str_equal(table->name, "ivbep_unc_pcu"));
}

bool libpfm_mend(const struct libpfm_calls *pfm, const pfm_pmu_info_t *table, const char *spec,
                 uint64_t config[CONFIG_WORDS], GError **error)
{
    g_autofree char *meant = meaning_of(pfm, spec).name;

    if (!meant)
        return fail(error, ERROR_FAILED, "libpfm cannot spell out '%s'", spec);
    if (!apply_errata(pfm, table->name, spec, meant, config, error))
        return false;
    if (has_lost_its_event(table, meant, config[0]))
        return fail(error, ERROR_UNSUPPORTED,
                    "libpfm gives %s the event code 0, which counts something else; use a raw code",
                    meant);
    if (is_cut_by_the_kernel(table, config[0]))
        return fail(error, ERROR_UNSUPPORTED,
                    "the kernel's driver cannot select %s, and would count another event", meant);
    return true;
}
