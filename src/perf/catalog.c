#include "perf/catalog.h"

#include "perf/advice.h"
#include "perf/generic.h"
#include "perf/libpfm.h"
#include "perf/modifiers.h"
#include "perf/sysfs.h"
#include "util/each.h"
#include "util/nearest.h"

#include <string.h>

#define SEE_LIST "'hwperf list' shows the events of this machine"
#define TYPO_DISTANCE 2 /* vendors' names are long, and many differ in a few letters */

void catalog_init(struct catalog *catalog, const struct pmus *pmus, enum vendor_patience patience)
{
    *catalog = (struct catalog){ pmus, vendor_new(pmus, patience) };
}

void catalog_clear(struct catalog *catalog)
{
    vendor_free(catalog->vendor);
    tracepoints_close(catalog->tracepoints);
    g_clear_pointer(&catalog->known_names, g_ptr_array_unref);
}

const struct tracepoints *catalog_tracepoints(struct catalog *catalog)
{
    if (!catalog->tracepoints)
        catalog->tracepoints = tracepoints_open(catalog->pmus->root);
    return catalog->tracepoints;
}

static void list_all(struct catalog *catalog, bool unit_masks, catalog_visit *visit, void *data)
{
    generic_list(visit, data);
    sysfs_list(catalog->pmus, visit, data);
    vendor_list(catalog->vendor, visit, data);
    if (!*catalog->pmus->root)
        libpfm_list(unit_masks, visit, data);
    tracepoints_list(catalog_tracepoints(catalog), visit, data);
}

void catalog_list(struct catalog *catalog, catalog_visit *visit, void *data)
{
    list_all(catalog, true, visit, data);
}

static void remember_name(const struct catalog_entry *entry, void *names)
{
    const char *colons = strstr(entry->spec, "::");

    g_ptr_array_add(names, g_strdup(entry->spec));
    if (colons)
        g_ptr_array_add(names, g_strdup(colons + 2));
}

/* How much of `spec` its first `count` colon-separated words take, counting PMU::NAME as one. */
static size_t leading_words(const char *spec, unsigned count)
{
    const char *colons = strstr(spec, "::");
    size_t length = colons ? (size_t)(colons + 2 - spec) : 0;

    length += strcspn(spec + length, ":");
    while (--count && spec[length])
        length += 1 + strcspn(spec + length + 1, ":");
    return length;
}

/* Only its name and distance may be used. */
static struct nearest nearest_name(struct catalog *catalog, const char *spec)
{
    /* What follows the first colon is a modifier, or else a tracepoint's name. */
    g_autofree char *one_word = g_strndup(spec, leading_words(spec, 1));
    g_autofree char *two_words = g_strndup(spec, leading_words(spec, 2));
    struct nearest event = nearest_to(one_word);
    struct nearest tracepoint = nearest_to(two_words);

    if (!catalog->known_names) {
        catalog->known_names = g_ptr_array_new_with_free_func(g_free);
        list_all(catalog, false, remember_name, catalog->known_names);
    }
    for_each_pointer(const char, name, catalog->known_names)
        nearest_consider(name[leading_words(name, 1)] ? &tracepoint : &event, name);
    event.typed = tracepoint.typed = NULL;
    return *tracepoint.name && (!*event.name || tracepoint.distance <= event.distance) ? tracepoint
                                                                                       : event;
}

bool catalog_looks_like_a_vendors(const char *name)
{
    /* Most have a dot. The rest begin with a unit of the processor, or with one of perf's words. */
    static const char pattern[] =
        "^(\\w+\\.[\\w.]+|(unc|offcore|upi|qpi|bp|de|ex|fp|ic|l[123]|ls|op|xi|"
        "all|dram|macro|nps1|remote|sse|uops)_\\w+)$";

    return g_regex_match_simple(pattern, name, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static bool explain_vendors(struct catalog *catalog, const char *spec, const GError *libpfm,
                            GError **error)
{
    const GError *earlier = vendor_problem(catalog->vendor);
    g_autoptr(GError) of_this_name = earlier ? g_error_copy(earlier) : NULL;
    const struct nearest nearest = nearest_name(catalog, spec);
    const GError *problem = of_this_name ?: vendor_problem(catalog->vendor);
    g_auto(modifiers_t) modifiers;
    const bool is_typo = *nearest.name && nearest.distance && nearest.distance <= TYPO_DISTANCE;

    modifiers_init(&modifiers);
    if (*nearest.name && !nearest.distance && !(libpfm && libpfm->code == ERROR_INVALID) &&
        !modifiers_parse(&modifiers, spec + strcspn(spec, ":"), error))
        return false;
    if (problem && libpfm && libpfm->code == ERROR_INVALID)
        return fail(error, problem->code, "%s; %s", libpfm->message, problem->message);
    if (problem)
        return fail(error, problem->code, "cannot look up '%s': %s", spec, problem->message);
    if (libpfm && libpfm->code == ERROR_INVALID && !is_typo)
        return fail(error, ERROR_INVALID, "%s", libpfm->message);
    if (is_typo && !(libpfm && libpfm->code == ERROR_UNSUPPORTED))
        return fail_near(&nearest, NULL, error, "unknown event '%s'", spec);
    error_set(error, ERROR_UNSUPPORTED,
              "this processor has no event '%s' that perf or libpfm knows", spec);
    nearest_suggest(&nearest, SEE_LIST, error);
    return false;
}

bool catalog_explain(struct catalog *catalog, const char *spec, const GError *libpfm,
                     GError **error)
{
    g_autofree char *name = g_strndup(spec, strcspn(spec, ":"));

    if (!advice_check_name(spec, error))
        return false;
    if (quirks_know_word(name))
        return fail(error, ERROR_UNSUPPORTED, "no PMU of this machine offers '%s'", name);
    if (catalog_looks_like_a_vendors(name) && (!libpfm || strchr(name, '.')))
        return explain_vendors(catalog, spec, libpfm, error);
    if (libpfm)
        return fail(error, libpfm->code, "%s", libpfm->message);

    const struct nearest nearest = nearest_name(catalog, spec);
    const GError *problem = vendor_problem(catalog->vendor);
    g_autofree char *advice = g_strjoin("; ", SEE_LIST, problem ? problem->message : NULL, NULL);
    return fail_near(&nearest, advice, error, "unknown event '%s'", spec);
}
