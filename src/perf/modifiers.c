#include "perf/modifiers.h"

#include <string.h>

#define LEVEL_LETTERS "ukhHG" /* in the order of enum exclusion */
#define MEANINGFUL_LETTERS LEVEL_LETTERS "pP"
/* Pinning, weak groups and the like say how perf should count, which hwperf decides for itself. */
#define SCHEDULING_LETTERS "DWSbRe"
#define LEVELS (EXCLUDE_USER | EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR)
#define SIDES (EXCLUDE_HOST | EXCLUDE_GUEST)

/* libpfm's word, or Intel's in its metrics, and that of sysfs. */
static const char *const term_names[][2] = {
    { "c", "cmask" },     { "cmask", "cmask" },   { "i", "inv" },
    { "inv", "inv" },     { "e", "edge" },        { "edge", "edge" },
    { "ldlat", "ldlat" }, { "period", "period" }, { "freq", "freq" },
};

void modifiers_init(struct modifiers *modifiers)
{
    *modifiers = (struct modifiers){ .terms = g_string_new(NULL) };
}

void modifiers_clear(struct modifiers *modifiers)
{
    g_string_free(modifiers->terms, TRUE);
}

/* libpfm writes u=1 for u. Returns how many letters it has, or 0 if it is anything else. */
static size_t letters_in(const char *word, const char *letters)
{
    const size_t length = strspn(word, letters);

    return !word[length] || (length == 1 && g_str_equal(word + 1, "=1")) ? length : 0;
}

static void add_letters(struct modifiers *modifiers, const char *word, size_t length)
{
    for (const char *letter = word; letter < word + length; letter++) {
        if (strchr(LEVEL_LETTERS, *letter))
            modifiers->wanted |= 1U << strcspn(LEVEL_LETTERS, (char[]){ *letter, '\0' });
        else if (*letter == 'P')
            modifiers->precision = AS_PRECISE_AS_POSSIBLE;
        else if (*letter == 'p' && modifiers->precision < MOST_PRECISE)
            modifiers->precision++;
    }
}

static bool add_term(GString *terms, const char *word)
{
    const size_t length = strspn(word, G_CSET_a_2_z);
    const char *value = word + length + (word[length] == '=');

    if (*value && !g_ascii_isdigit(*value))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(term_names); i++) {
        if (strlen(term_names[i][0]) == length && strncmp(word, term_names[i][0], length) == 0 &&
            !strchr(value, ',')) {
            g_string_append_printf(terms, ",%s=%s", term_names[i][1], *value ? value : "1");
            return true;
        }
    }
    return false;
}

bool modifiers_parse(struct modifiers *modifiers, const char *text, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text, ":", -1);
    g_autoptr(GString) terms = g_string_new(NULL);
    struct modifiers parsed = *modifiers;

    for (char **word = words; *word; word++) {
        const bool is_edge = g_str_equal(*word, "e") || g_str_equal(*word, "e=1");
        const size_t letters =
            is_edge ? 0 : letters_in(*word, MEANINGFUL_LETTERS SCHEDULING_LETTERS);

        if (is_edge && !strchr(text, '='))
            return fail(error, ERROR_INVALID,
                        "the modifier e is 'exclusive' to perf and 'edge' to libpfm; drop it, or "
                        "write edge");

        add_letters(&parsed, *word, letters);
        if (**word && !letters && !add_term(terms, *word))
            return fail(
                error, ERROR_INVALID,
                "unknown modifier '%s'; use u (user), k (kernel), h (hypervisor), H (host), "
                "G (guest), p to ppp or P (precise), c=N, inv or edge",
                *word);
    }
    g_string_append(parsed.terms, terms->str);
    *modifiers = parsed;
    return true;
}

char *modifiers_take_from_libpfm(struct modifiers *modifiers, const char *spec)
{
    const char *colons = strstr(spec, "::");
    const char *name = colons ? colons + 2 : spec;
    const char *attributes = name + strcspn(name, ":");
    GString *rest = g_string_new_len(spec, attributes - spec);
    g_auto(GStrv) words = g_strsplit(attributes, ":", -1);

    for (char **word = words; *word; word++) {
        const size_t letters = letters_in(*word, MEANINGFUL_LETTERS);

        add_letters(modifiers, *word, letters);
        if (**word && !letters)
            g_string_append_printf(rest, ":%s", *word);
    }
    return g_string_free(rest, FALSE);
}

void modifiers_apply(const struct modifiers *modifiers, struct encoding *encoding)
{
    const uint32_t wanted = modifiers->wanted;
    const uint32_t decided = (wanted & LEVELS ? LEVELS : 0) | (wanted & SIDES ? SIDES : 0);

    encoding->exclude = (encoding->exclude & ~decided) | (decided & ~wanted);
    encoding->precision = modifiers->precision;
}
