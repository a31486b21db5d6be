#include "perf/resolver.h"

#include "perf/advice.h"
#include "perf/generic.h"
#include "perf/group_planner.h"
#include "perf/libpfm.h"
#include "perf/members.h"
#include "perf/modifiers.h"
#include "perf/sysfs.h"
#include "util/each.h"
#include "util/files.h"

#include <string.h>

struct resolver {
    struct catalog catalog;
    const struct pmus *pmus;
};

struct resolver *resolver_new(const struct pmus *pmus, enum vendor_patience patience)
{
    struct resolver *resolver = g_new(struct resolver, 1);

    resolver->pmus = pmus;
    catalog_init(&resolver->catalog, pmus, patience);
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    if (resolver)
        catalog_clear(&resolver->catalog);
    g_free(resolver);
}

struct catalog *resolver_catalog(struct resolver *resolver)
{
    return &resolver->catalog;
}

void resolver_expect(struct resolver *resolver, const char *spec)
{
    g_auto(GStrv) words = g_strsplit_set(spec, "/,:@ \t\n", -1);

    for (char **word = words; *word; word++)
        vendor_expect(resolver->catalog.vendor, *word);
}

static bool resolve_tracepoint(struct resolver *resolver, const char *spec,
                               struct modifiers *modifiers, struct event *event, GError **error)
{
    g_auto(GStrv) words = g_strsplit(spec, ":", 3);
    struct encoding encoding = { .type = PERF_TYPE_TRACEPOINT, .scale = 1 };

    if (!tracepoints_find(catalog_tracepoints(&resolver->catalog), words[0], words[1],
                          &encoding.config[0]))
        return catalog_explain(&resolver->catalog, spec, NULL, error);
    return modifiers_parse(modifiers, words[2] ?: "", error) &&
           generic_add(resolver->pmus, encoding, event, error);
}

/* These return false with no error if they lack the name. */
static bool resolve_by_libpfm(const struct resolver *resolver, const char *spec,
                              struct modifiers *modifiers, struct event *event, GError **error)
{
    struct modifiers own = *modifiers;
    g_autofree char *rest = modifiers_take_from_libpfm(&own, spec);

    if (!libpfm_resolve(resolver->pmus, rest, event, error))
        return false;
    *modifiers = own;
    return true;
}

static bool resolve_by_perf(const struct resolver *resolver, const char *spec,
                            struct modifiers *modifiers, struct event *event, GError **error)
{
    g_autofree char *name = g_strndup(spec, strcspn(spec, ":"));
    const char *rest = spec + strlen(name);
    /* These are libpfm's unit masks too. S, a cache line's state, can follow a dotted name. */
    const bool may_be_masks = strchr(name, '.')
                                  ? g_regex_match_simple(":S(:|$)", rest, G_REGEX_RAW, 0)
                                  : strpbrk(rest, "DWSR") != NULL;
    g_auto(modifiers_t) trial;

    modifiers_init(&trial);
    if (may_be_masks || g_str_has_prefix(rest, "::") || !modifiers_parse(&trial, rest, NULL) ||
        !vendor_resolve(resolver->catalog.vendor, name, event, error))
        return false;
    return modifiers_parse(modifiers, rest, error);
}

/* perf's table comes first, except for libpfm's own style: capitals, and no dot. */
static bool resolve_vendors(struct resolver *resolver, const char *spec,
                            struct modifiers *modifiers, struct event *event, GError **error)
{
    const size_t length = strcspn(spec, ":");
    const bool is_libpfm_style = strspn(spec, G_CSET_A_2_Z G_CSET_DIGITS "_") == length;
    g_autoptr(GError) libpfm = NULL;
    g_autoptr(GError) perf = NULL;

    if (is_libpfm_style && resolve_by_libpfm(resolver, spec, modifiers, event, &libpfm))
        return true;

    const bool has_shape = event->has_shape;
    if (resolve_by_perf(resolver, spec, modifiers, event, &perf))
        return true;
    if (perf && perf->code != ERROR_UNSUPPORTED) {
        event->has_shape = false;
        return fail_from(error, &perf);
    }
    event->has_shape = has_shape;
    if (!is_libpfm_style && resolve_by_libpfm(resolver, spec, modifiers, event, &libpfm))
        return true;
    if (perf)
        return fail_from(error, &perf);
    if (!libpfm && spec[length] && spec[length + 1] != ':' && !memchr(spec, '.', length) &&
        g_ascii_islower(*spec) && strlen(spec + length) > strlen(":ukh") &&
        !tracepoints_readable(catalog_tracepoints(&resolver->catalog)))
        return fail(error, ERROR_FAILED,
                    "cannot look up the tracepoint '%s': that needs root with CAP_SYS_ADMIN, and a "
                    "kernel with tracefs",
                    spec);
    return catalog_explain(&resolver->catalog, spec, libpfm, error);
}

static bool resolve_name(struct resolver *resolver, const char *spec, struct modifiers *modifiers,
                         struct event *event, GError **error)
{
    g_autofree char *name = g_strndup(spec, strcspn(spec, ":"));
    const char *rest = spec + strlen(name);
    struct encoding encoding;

    if (g_str_has_prefix(rest, "::"))
        return resolve_vendors(resolver, spec, modifiers, event, error);
    if (generic_find(name, &encoding)) {
        if (modifiers_parse(modifiers, rest, strchr(rest, '=') ? NULL : error))
            return generic_add(resolver->pmus, encoding, event, error);
        /* libpfm has the generic events too, with attributes of its own. */
        return strchr(rest, '=') && resolve_vendors(resolver, spec, modifiers, event, error);
    }

    g_autofree char *owner = sysfs_owner(resolver->pmus, name);
    if (owner) {
        g_autoptr(GPtrArray) boxes = pmus_named(resolver->pmus, owner);

        return modifiers_parse(modifiers, rest, error) &&
               sysfs_add(resolver->pmus, boxes, name, event, error);
    }
    if (*rest && tracepoints_have_subsystem(catalog_tracepoints(&resolver->catalog), name))
        return resolve_tracepoint(resolver, spec, modifiers, event, error);
    return resolve_vendors(resolver, spec, modifiers, event, error);
}

/* Takes out of `terms` those that are about perf rather than the PMU. */
static bool take_perf_terms(GString *terms, struct event *event, GError **error)
{
    static const char *const labels[] = { "name",       "metric-id",  "percore",   "time",
                                          "call-graph", "stack-size", "max-stack", "inherit",
                                          "no-inherit", NULL };
    g_auto(GStrv) each = g_strsplit(terms->str, ",", -1);

    g_string_truncate(terms, 0);
    for (char **term = each; *term; term++) {
        g_autofree char *key = g_strstrip(g_strndup(*term, strcspn(*term, "=")));
        char *value = strchr(*term, '=');
        uint64_t *rate = g_str_equal(key, "period") ? &event->period
                         : g_str_equal(key, "freq") ? &event->frequency
                                                    : NULL;

        if (rate && !(value && number_parse(g_strstrip(value + 1), rate) && *rate <= INT64_MAX))
            return fail(error, ERROR_INVALID, "%s needs a whole number", key);
        if (!rate && (*key || value) && !g_strv_contains(labels, key))
            g_string_append_printf(terms, ",%s", g_strstrip(*term));
    }
    return true;
}

/*
 * Takes out of `terms` the name of an event that sysfs lacks, and returns it. Those that sysfs has
 * are put in its case, and a raw code becomes a term.
 */
static char *take_foreign_name(const struct pmus *pmus, const GPtrArray *boxes, GString *terms)
{
    g_auto(GStrv) each = g_strsplit(terms->str, ",", -1);
    char *name = NULL;

    g_string_truncate(terms, 0);
    for (char **term = each; *term; term++) {
        g_autofree char *lower = g_ascii_strdown(*term, -1);
        const bool is_plain =
            !**term || strchr(*term, '=') || name || sysfs_knows(pmus, boxes, *term);
        struct encoding raw;

        /* A whole word goes first, so that the other terms adjust it. */
        if (g_str_has_prefix(*term, "config") && is_plain)
            g_string_prepend_c(g_string_prepend(terms, *term), ',');
        else if (is_plain || sysfs_knows(pmus, boxes, lower))
            g_string_append_printf(terms, ",%s", is_plain ? *term : lower);
        else if (generic_find(*term, &raw) && raw.type == PERF_TYPE_RAW)
            g_string_prepend(
                g_string_prepend(terms, *term + (g_str_has_prefix(*term, "r0x") ? 3 : 1)),
                ",config=0x");
        else
            name = g_strdup(*term);
    }
    return name;
}

static bool keep_only(const struct pmus *pmus, const GPtrArray *boxes, struct event *event)
{
    for (unsigned i = event->encodings->len; i--;)
        if (!g_ptr_array_find(
                (GPtrArray *)boxes,
                pmus->all->pdata[g_array_index(event->encodings, struct encoding, i).pmu], NULL))
            g_array_remove_index(event->encodings, i);
    return event->encodings->len > 0;
}

static bool resolve_on(struct resolver *resolver, const GPtrArray *boxes, GString *terms,
                       struct event *event, GError **error)
{
    const struct pmus *pmus = resolver->pmus;
    g_autofree char *name = take_foreign_name(pmus, boxes, terms);
    g_autoptr(GError) problem = NULL;
    struct encoding generic;

    if (name && !quirks_know_word(name) &&
        (generic_find(name, &generic)
             ? generic_add(pmus, generic, event, NULL)
             : vendor_resolve(resolver->catalog.vendor, name, event, &problem)) &&
        keep_only(pmus, boxes, event))
        return true;
    if (problem)
        return fail_from(error, &problem);
    if (name && catalog_looks_like_a_vendors(name) && !event->has_shape)
        return catalog_explain(&resolver->catalog, name, NULL, error);

    g_autofree char *all = g_strconcat(name ?: "", terms->str, NULL);
    g_string_truncate(terms, 0);
    event->has_shape = false;
    event->shape = (struct shape){ 0 };
    return sysfs_add(pmus, boxes, all, event, error);
}

/* PMU/TERMS/MODIFIERS, or NAME/TERMS/MODIFIERS. */
static bool resolve_slashed(struct resolver *resolver, const char *spec,
                            struct modifiers *modifiers, struct event *event, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(spec, "/", -1);
    g_autoptr(GPtrArray) boxes = pmus_named(resolver->pmus, parts[0]);
    g_autoptr(GString) terms = g_string_new(parts[1]);

    if (g_strv_length(parts) == 3 && !take_perf_terms(terms, event, error))
        return false;
    if (g_strv_length(parts) != 3 || (boxes->len && !terms->len))
        return fail(error, ERROR_INVALID,
                    "'%s' is not of the form PMU/EVENT/ or PMU/TERM=VALUE,.../", spec);
    if (!modifiers_parse(modifiers, parts[2], error))
        return false;

    const bool is_name = !boxes->len && !pmu_quirks(parts[0]).is_known;
    g_autoptr(GError) problem = NULL;
    const bool is_resolved =
        boxes->len ? resolve_on(resolver, boxes, terms, event, &problem)
                   : is_name && resolve_name(resolver, parts[0], modifiers, event, &problem);
    g_string_prepend(modifiers->terms, terms->str);
    if (is_resolved)
        return true;
    if (boxes->len || (problem && (problem->code != ERROR_INVALID || strchr(parts[0], '.'))))
        return fail_from(error, &problem);
    return sysfs_lacks_pmu(resolver->pmus, parts[0], event, error);
}

static bool modify(const struct pmus *pmus, const struct modifiers *modifiers, struct event *event,
                   GError **error)
{
    if (!take_perf_terms(modifiers->terms, event, error))
        return false;
    for_each_item(struct encoding, encoding, event->encodings) {
        const bool is_generic = encoding->type < PERF_TYPE_MAX && encoding->type != PERF_TYPE_RAW;

        modifiers_apply(modifiers, encoding);
        if (modifiers->terms->len && is_generic)
            return fail(
                error, ERROR_INVALID,
                "the kernel's generic events take no '%s'; use the vendor's name or a raw code",
                modifiers->terms->str + strspn(modifiers->terms->str, ","));
        if (modifiers->terms->len && !sysfs_adjust(pmus, modifiers->terms->str, encoding, error))
            return false;
    }
    return true;
}

static bool check_exclusions(const struct pmus *pmus, const struct event *event, GError **error)
{
    for_each_item(const struct encoding, encoding, event->encodings) {
        const struct pmu *pmu = pmus->all->pdata[encoding->pmu];

        if (encoding->exclude && (pmu->kind == PMU_UNCORE || pmu->quirks.counts_every_level))
            return fail(error, ERROR_INVALID,
                        "the PMU %s cannot tell privilege levels apart; drop the modifiers",
                        pmu->name);
    }
    return true;
}

bool resolver_resolve(struct resolver *resolver, const char *spec, struct event *event,
                      GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_auto(modifiers_t) modifiers;

    modifiers_init(&modifiers);
    if (advice_check_form(spec, &problem) &&
        (strchr(spec, '/') ? resolve_slashed : resolve_name)(resolver, spec, &modifiers, event,
                                                             &problem) &&
        modify(resolver->pmus, &modifiers, event, &problem) &&
        check_exclusions(resolver->pmus, event, &problem) &&
        members_select(resolver->pmus, event, &problem)) {
        for_each_item(struct encoding, encoding, event->encodings)
            encoding->grouping = (uint8_t)grouping_of(resolver->pmus, encoding);
        return true;
    }
    g_array_set_size(event->encodings, 0);
    event->has_shape &= problem->code == ERROR_UNSUPPORTED;
    return fail_from(error, &problem);
}
