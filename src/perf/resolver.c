#include "perf/resolver.h"

#include "perf/generic.h"
#include "perf/group_planner.h"
#include "perf/libpfm.h"
#include "perf/members.h"
#include "perf/sysfs.h"
#include "perf/tracepoints.h"
#include "util/each.h"
#include "util/nearest.h"

#include <linux/perf_event.h>
#include <string.h>

struct resolver {
    const struct pmus *pmus;
    struct tracepoints *tracepoints; /* opened on first use */
    GPtrArray *known_names;          /* gathered for the first suggestion */
};

struct resolver *resolver_new(const struct pmus *pmus)
{
    struct resolver *resolver = g_new0(struct resolver, 1);

    resolver->pmus = pmus;
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    if (!resolver)
        return;
    tracepoints_close(resolver->tracepoints);
    g_clear_pointer(&resolver->known_names, g_ptr_array_unref);
    g_free(resolver);
}

static const struct tracepoints *tracepoints_of(struct resolver *resolver)
{
    if (!resolver->tracepoints)
        resolver->tracepoints = tracepoints_open(resolver->pmus->root);
    return resolver->tracepoints;
}

static void list_all(struct resolver *resolver, bool unit_masks, catalog_visit *visit, void *data)
{
    generic_list(visit, data);
    sysfs_list(resolver->pmus, visit, data);
    if (!*resolver->pmus->root)
        libpfm_list(unit_masks, visit, data);
    tracepoints_list(tracepoints_of(resolver), visit, data);
}

void resolver_list(struct resolver *resolver, catalog_visit *visit, void *data)
{
    list_all(resolver, true, visit, data);
}

static void remember_name(const char *spec, const char *description, void *names)
{
    const char *colons = strstr(spec, "::");

    (void)description;
    g_ptr_array_add(names, g_strdup(spec));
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

static bool unknown_event(struct resolver *resolver, const char *spec, GError **error)
{
    /* What follows the first colon is a modifier, or else a tracepoint's name. */
    g_autofree char *one_word = g_strndup(spec, leading_words(spec, 1));
    g_autofree char *two_words = g_strndup(spec, leading_words(spec, 2));
    struct nearest event = nearest_to(one_word);
    struct nearest tracepoint = nearest_to(two_words);

    if (!resolver->known_names) {
        resolver->known_names = g_ptr_array_new_with_free_func(g_free);
        list_all(resolver, false, remember_name, resolver->known_names);
    }
    for_each_pointer(const char, name, resolver->known_names)
        nearest_consider(name[leading_words(name, 1)] ? &tracepoint : &event, name);

    return fail_near(
        *tracepoint.name && (!*event.name || tracepoint.distance <= event.distance) ? &tracepoint
                                                                                    : &event,
        "'hwperf list' shows the events of this machine", error, "unknown event '%s'", spec);
}

static bool resolve_tracepoint(struct resolver *resolver, const char *spec, struct event *event,
                               GError **error)
{
    g_auto(GStrv) words = g_strsplit(spec, ":", 3);
    struct encoding encoding = { .type = PERF_TYPE_TRACEPOINT, .scale = 1 };

    if (!tracepoints_find(tracepoints_of(resolver), words[0], words[1], &encoding.config[0]))
        return unknown_event(resolver, spec, error);
    return exclusion_parse(words[2] ? words[2] : "", &encoding.exclude, error) &&
           generic_add(resolver->pmus, encoding, event, error);
}

static bool resolve_name(struct resolver *resolver, const char *spec, struct event *event,
                         GError **error)
{
    g_autofree char *name = g_strndup(spec, strcspn(spec, ":"));
    const char *modifiers = spec + strlen(name);
    const bool names_libpfm_pmu = g_str_has_prefix(modifiers, "::");
    const bool may_be_tracepoint = *modifiers && !names_libpfm_pmu;
    g_autoptr(GError) problem = NULL;
    struct encoding encoding;

    if (!names_libpfm_pmu && !strchr(modifiers, '=') && generic_find(name, &encoding))
        return exclusion_parse(modifiers, &encoding.exclude, error) &&
               generic_add(resolver->pmus, encoding, event, error);

    g_autofree char *owner = names_libpfm_pmu ? NULL : sysfs_owner(resolver->pmus, name);
    if (owner) {
        g_autofree char *full = g_strdup_printf("%s/%s/%s", owner, name, modifiers);

        return sysfs_resolve(resolver->pmus, full, event, error);
    }
    if (may_be_tracepoint && tracepoints_have_subsystem(tracepoints_of(resolver), name))
        return resolve_tracepoint(resolver, spec, event, error);
    if (libpfm_resolve(resolver->pmus, spec, event, &problem))
        return true;
    if (problem)
        return fail_from(error, &problem);
    if (may_be_tracepoint && g_ascii_islower(*name) && strlen(modifiers) > strlen(":ukh") &&
        !tracepoints_readable(tracepoints_of(resolver)))
        return fail(error, ERROR_FAILED,
                    "cannot look up the tracepoint '%s': that needs root with CAP_SYS_ADMIN, and a "
                    "kernel with tracefs",
                    spec);
    return unknown_event(resolver, spec, error);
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

    if ((strchr(spec, '/') ? sysfs_resolve(resolver->pmus, spec, event, &problem)
                           : resolve_name(resolver, spec, event, &problem)) &&
        check_exclusions(resolver->pmus, event, &problem) &&
        members_select(resolver->pmus, event, &problem)) {
        for_each_item(struct encoding, encoding, event->encodings)
            encoding->grouping = (uint16_t)grouping_of(resolver->pmus, encoding);
        return true;
    }
    g_array_set_size(event->encodings, 0);
    event->has_shape &= problem->code == ERROR_UNSUPPORTED;
    return fail_from(error, &problem);
}
