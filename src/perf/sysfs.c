#include "perf/sysfs.h"

#include "perf/arm.h"
#include "perf/format.h"
#include "perf/generic.h"
#include "perf/units.h"
#include "util/each.h"
#include "util/files.h"
#include "util/nearest.h"

#include <string.h>

/* An encoding being put together from the terms of one spec, for one PMU. */
struct builder {
    const struct pmus *pmus;
    const struct pmu *pmu;
    struct encoding encoding;
    struct shape shape;
    GHashTable *unanswered; /* terms that the named event leaves to the user: chip=? */
    bool lacks_event;
};

static char *pmu_file(const struct builder *builder, const char *folder, const char *name,
                      const char *suffix)
{
    if (!*name || *name == '.')
        return NULL;
    return file_text("%s/%s/%s/%s%s", builder->pmus->directory, builder->pmu->name, folder, name,
                     suffix);
}

/* The terms that the event of that name stands for, or NULL. The caller frees them. */
static char *definition_of(const struct builder *builder, const char *name)
{
    return pmu_file(builder, "events", name, "") ?: arm_event_terms(builder->pmu, name);
}

static bool unknown_term(struct builder *builder, const char *key, bool has_value, GError **error)
{
    g_autoptr(GPtrArray) names =
        directory_names("%s/%s/format", builder->pmus->directory, builder->pmu->name);
    struct nearest nearest = nearest_to(key);

    if (!has_value)
        g_ptr_array_extend_and_steal(names, pmu_event_names(builder->pmus, builder->pmu));
    for_each_pointer(const char, name, names)
        nearest_consider(&nearest, name);
    builder->lacks_event = !has_value;
    if (quirks_know_word(key))
        return fail(error, ERROR_UNSUPPORTED, "this machine's PMU %s does not offer '%s'",
                    builder->pmu->name, key);
    return fail_near(&nearest, NULL, error, "the PMU %s has no %s '%s'", builder->pmu->name,
                     has_value ? "term" : "event", key);
}

/* `value` is NULL for a bare term, which means 1. */
static bool set_term(struct builder *builder, const char *key, const char *value, GError **error)
{
    g_autofree char *format = pmu_file(builder, "format", key, "");
    struct format_field field;
    uint64_t number = 1;

    if (format && !format_parse(format, &field))
        return fail(error, ERROR_UNSUPPORTED, "hwperf cannot set the term '%s', which is in '%s'",
                    key, format);
    if (!format && (strchr(key, ':') || !format_parse(key, &field)))
        return unknown_term(builder, key, value != NULL, error);

    if (g_strcmp0(value, "?") == 0) {
        g_hash_table_add(builder->unanswered, g_strdup(key));
        return true;
    }
    g_hash_table_remove(builder->unanswered, key);
    if (value && !number_parse(value, &number))
        return fail(error, ERROR_INVALID,
                    "%s=%s is not a number; write hexadecimal with 0x in front", key, value);
    return format_place(field, number, builder->encoding.config) ||
           fail(error, ERROR_INVALID, "%s=%s does not fit in that term's %d bits", key, value,
                __builtin_popcountll(field.mask));
}

static bool set_terms(struct builder *builder, const char *text, const char *except, GError **error)
{
    g_auto(GStrv) terms = g_strsplit(text, ",", -1);

    for (char **term = terms; *term; term++) {
        char *value = strchr(*term, '=');

        if (value)
            *value++ = '\0';

        const char *key = g_strstrip(*term);
        /* A few drivers put a sampling period among an event's terms. */
        if (!*key || (value ? g_str_equal(key, "period") : g_strcmp0(key, except) == 0))
            continue;
        if (!set_term(builder, key, value ? g_strstrip(value) : NULL, error))
            return false;
    }
    return true;
}

static bool set_named_event(struct builder *builder, const char *name, const char *terms,
                            GError **error)
{
    g_autofree char *scale = pmu_file(builder, "events", name, ".scale");
    g_autofree char *unit = pmu_file(builder, "events", name, ".unit");
    g_autofree char *snapshot = pmu_file(builder, "events", name, ".snapshot");

    builder->shape.gauge = snapshot && !g_str_equal(snapshot, "0");
    return set_terms(builder, terms, NULL, error) &&
           units_convert(scale, unit, &builder->shape.unit, &builder->encoding.scale, error);
}

/* A named event goes first wherever it stands, so that the other terms adjust it. */
static bool build(struct builder *builder, const char *text, GError **error)
{
    g_auto(GStrv) terms = g_strsplit(text, ",", -1);
    const char *event_name = NULL;

    for (char **term = terms; *term; term++) {
        g_autofree char *definition = definition_of(builder, g_strstrip(*term));

        if (!definition)
            continue;
        if (event_name)
            return fail(error, ERROR_INVALID,
                        "'%s' and '%s' are two events; give each its own NAME", event_name, *term);
        event_name = *term;
        if (!set_named_event(builder, event_name, definition, error))
            return false;
    }
    if (!set_terms(builder, text, event_name, error))
        return false;

    g_autoptr(GList) unanswered = g_hash_table_get_keys(builder->unanswered);
    return !unanswered || fail(error, ERROR_INVALID, "the event needs a value: add ,%s=NUMBER",
                               (const char *)unanswered->data);
}

static bool builder_run(struct builder *builder, const char *terms, GError **error)
{
    builder->encoding.type = builder->pmu->type;
    builder->encoding.scale = 1;
    builder->shape.scope = builder->pmu->kind == PMU_UNCORE ? SCOPE_UNIT : SCOPE_CPU;
    builder->unanswered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    const bool built = build(builder, terms, error);
    g_clear_pointer(&builder->unanswered, g_hash_table_unref);
    return built;
}

bool sysfs_lacks_pmu(const struct pmus *pmus, const char *name, struct event *event, GError **error)
{
    struct nearest nearest = nearest_to(name);
    const bool plausible = pmu_quirks(name).is_known;

    if (g_str_equal(name, "cpu"))
        return generic_lacks_core_pmu(event, error);

    /* uncore_upi is no misspelling of uncore_imc, but uncore_imx is. */
    if (plausible)
        nearest.distance = 2;
    for_each_pointer(const struct pmu, pmu, pmus->all) {
        g_autofree char *family = pmu_family(pmu->name);

        nearest_consider(&nearest, family);
    }
    error_set(error, plausible && !*nearest.name ? ERROR_UNSUPPORTED : ERROR_INVALID,
              "this machine has no PMU named '%s'", name);
    nearest_suggest(&nearest, plausible ? NULL : "'hwperf list' shows what it has", error);
    return false;
}

bool sysfs_add(const struct pmus *pmus, const GPtrArray *boxes, const char *terms,
               struct event *event, GError **error)
{
    g_autoptr(GError) lacking = NULL;

    for_each_pointer(const struct pmu, pmu, boxes) {
        struct builder builder = { .pmus = pmus, .pmu = pmu };
        g_autoptr(GError) problem = NULL;

        if (builder_run(&builder, terms, &problem)) {
            if (event->encodings->len && !shape_equal(event->shape, builder.shape))
                return fail(error, ERROR_INVALID,
                            "it has other units on %s than on the PMUs before it; name one family",
                            pmu->name);
            event->shape = builder.shape;
            event_add(event, pmus, pmu, builder.encoding);
        } else if (!builder.lacks_event) {
            return fail_from(error, &problem);
        } else if (!lacking) {
            lacking = g_steal_pointer(&problem);
        }
    }
    /* A core type or a box that lacks the event is simply no member. */
    return event->encodings->len || fail_from(error, &lacking);
}

bool sysfs_knows(const struct pmus *pmus, const GPtrArray *boxes, const char *word)
{
    for_each_pointer(const struct pmu, pmu, boxes) {
        const struct builder builder = { .pmus = pmus, .pmu = pmu };
        g_autofree char *text =
            definition_of(&builder, word) ?: pmu_file(&builder, "format", word, "");

        if (text)
            return true;
    }
    return false;
}

bool sysfs_adjust(const struct pmus *pmus, const char *terms, struct encoding *encoding,
                  GError **error)
{
    g_autoptr(GHashTable) unanswered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct builder builder = { pmus, pmus->all->pdata[encoding->pmu], *encoding,
                               .unanswered = unanswered };

    if (!set_terms(&builder, terms, NULL, error))
        return false;
    *encoding = builder.encoding;
    return !g_hash_table_size(unanswered) ||
           fail(error, ERROR_INVALID, "put a number in place of '?'");
}

bool sysfs_event_code(const struct pmus *pmus, const struct pmu *pmu, const char *name,
                      uint64_t *code)
{
    struct builder builder = { .pmus = pmus, .pmu = pmu };
    g_autofree char *definition = pmu_file(&builder, "events", name, "");

    if (!definition || !builder_run(&builder, name, NULL))
        return false;
    *code = builder.encoding.config[0];
    return true;
}

char *sysfs_owner(const struct pmus *pmus, const char *name)
{
    g_autofree char *owner = NULL;

    for_each_pointer(const struct pmu, pmu, pmus->all) {
        const struct builder builder = { .pmus = pmus, .pmu = pmu };
        g_autofree char *definition = definition_of(&builder, name);

        if (!definition)
            continue;
        if (pmu->kind == PMU_CORE)
            return g_strdup("cpu");

        g_autofree char *family = pmu_family(pmu->name);
        /* Many kinds of box have a clockticks: the user must say which. */
        if (owner && !g_str_equal(owner, family))
            return NULL;
        if (!owner)
            owner = g_steal_pointer(&family);
    }
    return g_steal_pointer(&owner);
}

void sysfs_list(const struct pmus *pmus, catalog_visit *visit, void *data)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for_each_pointer(const struct pmu, pmu, pmus->all) {
        const struct builder builder = { .pmus = pmus, .pmu = pmu };
        g_autoptr(GPtrArray) names = pmu_event_names(pmus, pmu);
        g_autofree char *family =
            pmu->kind == PMU_UNCORE ? pmu_family(pmu->name) : g_strdup(pmu->name);

        for_each_pointer(const char, name, names) {
            char *spec = g_strdup_printf("%s/%s/", family, name);

            if (!g_hash_table_add(seen, spec))
                continue;

            g_autofree char *terms = pmu_file(&builder, "events", name, "");
            g_autofree char *group = g_strconcat("PMU ", family, NULL);
            visit(&(struct catalog_entry){ spec, group, terms ?: "" }, data);
        }
    }
}
