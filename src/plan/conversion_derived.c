#include "plan/conversion_derived.h"

#include "plan/conversion.h"
#include "util/each.h"

#include <math.h>
#include <string.h>

/* The kernel's scale for DRAM's CAS counts: 64 bytes, in MiB. libpfm's names come without it. */
#define MIB_PER_CAS (64.0 / (1024 * 1024))

struct term {
    const struct spelling *spelling;
    double factor;
};

/* From each event as perfevent spells it to its struct spelling. The heading's own come first. */
static GHashTable *events_beside(const GArray *headings, const struct converted_heading *own)
{
    GHashTable *events = g_hash_table_new(g_str_hash, g_str_equal);

    for_each_item(const struct converted_heading, heading, headings)
        for_each_item(struct spelling, spelling, heading->spellings)
            if (spelling->spec &&
                (heading == own || (spelling->line->is_dynamic &&
                                    !g_hash_table_contains(events, spelling->line->event))))
                g_hash_table_insert(events, spelling->line->event, spelling);
    return events;
}

static bool is_from_sysfs(const struct spelling *spelling)
{
    return strchr(spelling->spec, '/') != NULL;
}

/* NULL unless `events` has all of them. */
static GArray *terms_of(const struct perfevent_section *section, GHashTable *events,
                        const char **refusal)
{
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(struct term));
    g_autoptr(GHashTable) merged = g_hash_table_new(g_str_hash, g_str_equal);

    for_each_pointer(const struct perfevent_line, line, section->lines) {
        struct term term = { g_hash_table_lookup(events, line->event), line->scale };

        if (!term.spelling)
            return NULL;
        if (line->has_kernel_scale && !is_from_sysfs(term.spelling) &&
            !strstr(line->event, "UNC_M_CAS_COUNT")) {
            *refusal = "perf_scale depends on the machine; write the number instead";
            return NULL;
        }
        if (line->has_kernel_scale)
            term.factor = is_from_sysfs(term.spelling) ? 1 : MIB_PER_CAS;
        /* The speller merges boxes only if each is here once, and all with one scale. */
        if (!term.spelling->boxes || g_hash_table_add(merged, term.spelling->name))
            g_array_append_val(terms, term);
    }
    return terms->len ? g_steal_pointer(&terms) : NULL;
}

/* PCP reads no exponents, and takes digits without a point for a 32-bit number. */
static void append_factor(GString *out, double factor)
{
    const int magnitude = factor > 0 ? (int)floor(log10(factor)) : 0;

    g_string_append_printf(out, "%.*f", MAX(DBL_DIG - 1 - magnitude, 1), factor);
    while (out->str[out->len - 1] == '0' && out->str[out->len - 2] != '.')
        g_string_truncate(out, out->len - 1);
    g_string_append(out, " * ");
}

/* The last factor makes it NaN, not an absurd rate, when a counter has fallen to mark a gap. */
static void define(GString *out, const char *level, const char *name, const GArray *terms)
{
    g_autoptr(GString) sum = g_string_new(NULL);
    g_autoptr(GString) guard = g_string_new(NULL);

    for_each_item(const struct term, term, terms) {
        g_string_append(sum, sum->len ? " + " : "");
        if (term->factor != 1)
            append_factor(sum, term->factor);
        g_string_append_printf(sum, "rate(hwperf.%s.%s)", level, term->spelling->name);
        g_string_append_printf(guard, "%sdelta(hwperf.%s.%s) >= 0", guard->len ? " && " : "", level,
                               term->spelling->name);
    }
    g_string_append_printf(out, "# hwperf.converted.%s.%s = (%s) * (1 + 0 * (1 / (%s)))\n", level,
                           name, sum->str, guard->str);
}

static char *definitions_of(const struct perfevent_section *section, const GArray *terms)
{
    GString *out = g_string_new(NULL);
    g_autofree char *name = spelling_name_for(*section->words);
    bool is_per_cpu = true, has_units = false;

    for_each_item(const struct term, term, terms) {
        has_units |= is_from_sysfs(term->spelling);
        is_per_cpu &= !spelling_is_uncore(term->spelling) && !is_from_sysfs(term->spelling);
    }
    if (has_units)
        g_string_append(out, "# Its PMU/EVENT/ events come scaled, in bytes, nanoseconds or "
                             "microjoules where they have a unit.\n");
    if (is_per_cpu)
        define(out, "percpu", name, terms);
    define(out, "pernode", name, terms);
    define(out, "all", name, terms);
    return g_string_free(out, FALSE);
}

/* As in perfevent, the first alternative whose events are all counted. The caller frees it. */
static char *first_possible(const GPtrArray *alternatives, GHashTable *events, const char **refusal)
{
    for_each_pointer(const struct perfevent_section, section, alternatives) {
        g_autoptr(GArray) terms = terms_of(section, events, refusal);

        if (terms)
            return definitions_of(section, terms);
    }
    return NULL;
}

static bool add_event(const GPtrArray *alternatives, const GArray *headings,
                      const GPtrArray *event_tables, GString *out)
{
    const struct perfevent_section *first = alternatives->pdata[0];
    const char *refusal = "no heading counts all of its events";
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    bool is_defined = false;

    for (unsigned i = 0; i < headings->len; i++)
        g_ptr_array_add(texts, first_possible(alternatives, event_tables->pdata[i], &refusal));
    for (unsigned i = 0; i < texts->len; i++) {
        g_autofree char *text = g_strdup(texts->pdata[i]);

        if (!text)
            continue;
        g_string_append_printf(out, "#\n# [%s:derived], for", *first->words);
        for (unsigned same = i; same < texts->len; same++) {
            if (g_strcmp0(text, texts->pdata[same]) != 0)
                continue;
            g_string_append_printf(out, " %s",
                                   g_array_index(headings, struct converted_heading, same).text);
            g_clear_pointer(&texts->pdata[same], g_free);
        }
        g_string_append_printf(out, ":\n%s", text);
        is_defined = true;
    }
    if (!is_defined)
        g_string_append_printf(out, "#\n" LEFT_OUT ", line %u: [%s:derived]: %s\n", first->number,
                               *first->words, refusal);
    return is_defined;
}

unsigned conversion_add_derived(const GPtrArray *sections, const GArray *headings, GString *out)
{
    g_autoptr(GPtrArray) event_tables =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    g_autoptr(GPtrArray) alternatives = g_ptr_array_new();
    g_autoptr(GString) text = g_string_new(NULL);
    unsigned left_out = 0;

    for_each_item(const struct converted_heading, heading, headings)
        g_ptr_array_add(event_tables, events_beside(headings, heading));
    for_each_pointer(struct perfevent_section, section, sections) {
        if (section->kind != SECTION_DERIVED)
            continue;
        g_ptr_array_add(alternatives, section);
        if (section->has_alternative)
            continue;
        left_out += !add_event(alternatives, headings, event_tables, text);
        g_ptr_array_set_size(alternatives, 0);
    }
    if (text->len)
        g_string_append_printf(out,
                               "\n# PCP's clients work derived events out, as rates. Put the "
                               "definitions that you want, without\n# the '# ', in a file in "
                               "$PCP_VAR_DIR/config/derived; see pmRegisterDerived(3).\n%s",
                               text->str);
    return left_out;
}
