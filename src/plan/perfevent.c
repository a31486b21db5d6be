#include "plan/perfevent.h"

#include "plan/ini.h"
#include "util/nearest.h"
#include "util/words.h"

#include <math.h>
#include <string.h>

#define LINE_COUNT_LIMIT 10000
#define LAST_PHYSICAL_DOMAIN 2
#define DERIVED ":derived"
#define PARAMETERS                                                                                 \
    "chip core domain lpar phys_processor_idx partition_id hw_chip_id sibling_part_id"
#define RAW_CODE "rawcode=0x"

static const struct {
    const char *option;
    enum perfevent_place place;
} places[] = {
    { "cpu", ON_EACH_CPU },
    { "cpu_rr", ON_SOME_CPU },
    { "node", ON_EACH_NODE },
    { "node_rr", ON_EACH_NODE },
};

static void line_free(void *data)
{
    struct perfevent_line *line = data;

    g_free(line->event);
    g_free(line->text);
    g_free(line->comment);
    g_string_free(line->terms, TRUE);
    g_free(line);
}

static void section_free(void *data)
{
    struct perfevent_section *section = data;

    g_strfreev(section->words);
    g_ptr_array_unref(section->lines);
    g_free(section);
}

/* Takes `words`. */
static void add_section(GPtrArray *sections, enum perfevent_kind kind, unsigned number,
                        char **words)
{
    struct perfevent_section *section = g_new(struct perfevent_section, 1);

    *section = (struct perfevent_section){ kind, number, words,
                                           g_ptr_array_new_with_free_func(line_free) };
    g_ptr_array_add(sections, section);
}

static char **split_words(const char *text, const char *separators)
{
    char **words = g_strsplit_set(text, separators, -1);
    char **kept = words;

    for (char **word = words; *word; word++) {
        if (**word)
            *kept++ = *word;
        else
            g_free(*word);
    }
    *kept = NULL;
    return words;
}

/* The text goes into messages and comments, where nothing may end a line or drive a terminal. */
static char *printable(const char *bytes, size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(bytes, (gssize)length);
    GString *text = g_string_new(NULL);

    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);

        if (g_unichar_isspace(character))
            g_string_append_c(text, ' ');
        else
            g_string_append_unichar(text, g_unichar_isprint(character) ? character : '?');
    }
    return g_string_free(text, FALSE);
}

static bool parse_heading(GPtrArray *sections, unsigned number, char *text, GError **error)
{
    char *end = strchr(text, ']');

    if (!end || end[1])
        return fail(error, ERROR_INVALID, "expected a heading such as [skx] alone on the line");
    *end = '\0';

    g_auto(GStrv) words = split_words(text + 1, " ,\"");
    enum perfevent_kind kind = SECTION_TABLES;
    if (!*words)
        return fail(error, ERROR_INVALID, "the heading is empty");
    if (words_overlap(*words, "agent events bandwidth sampling cgroups"))
        return fail(error, ERROR_INVALID, "[%s] shows that this is already an hwperf.conf", *words);
    if (g_str_equal(*words, "dynamic"))
        kind = SECTION_DYNAMIC;
    if (g_str_has_suffix(*words, DERIVED)) {
        kind = SECTION_DERIVED;
        (*words)[strlen(*words) - strlen(DERIVED)] = '\0';
    }
    add_section(sections, kind, number, g_steal_pointer(&words));
    return true;
}

static bool parse_decimal(const char *text, uint64_t *number)
{
    return g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, number, NULL);
}

/* chip:1 and its kind. */
static bool parse_parameter(struct perfevent_line *line, const char *option)
{
    g_auto(GStrv) parts = g_strsplit(option, ":", 2);
    uint64_t number = 0;

    if (!parts[1] || !words_overlap(parts[0], PARAMETERS) || !parse_decimal(parts[1], &number))
        return false;
    if (g_str_equal(parts[0], "domain"))
        line->domain = (unsigned)number;
    if (g_str_equal(parts[0], "lpar"))
        line->lpar = (unsigned)number;
    else
        g_string_append_printf(line->terms, ",%s=%u", parts[0], (unsigned)number);
    return true;
}

static bool parse_scale(struct perfevent_line *line, const char *option)
{
    char *end = NULL;

    if (!strchr(option, '.') || option[strspn(option, "0123456789.eE+-")] || strchr("+-", *option))
        return false;
    line->scale = g_ascii_strtod(option, &end);
    return !*end && isfinite(line->scale);
}

static bool parse_option(struct perfevent_line *line, const char *option, GError **error)
{
    struct nearest nearest = nearest_to(option);
    uint64_t cpu = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        if (g_str_equal(option, places[i].option)) {
            line->place = places[i].place;
            return true;
        }
        nearest_consider(&nearest, places[i].option);
    }
    if (parse_decimal(option + (g_str_has_prefix(option, "cpu") ? strlen("cpu") : 0), &cpu)) {
        line->place = ON_GIVEN_CPU;
        line->cpu = (unsigned)cpu;
        return true;
    }
    if (g_str_equal(option, "perf_scale"))
        return line->has_kernel_scale = true;
    if (g_str_has_prefix(option, RAW_CODE) &&
        g_ascii_string_to_unsigned(option + strlen(RAW_CODE), 16, 0, UINT64_MAX, &line->code, NULL))
        return line->has_code = true;
    nearest_consider(&nearest, "perf_scale");
    return parse_parameter(line, option) || parse_scale(line, option) ||
           fail_near(&nearest,
                     "expected cpu, cpu_rr, node, node_rr, a CPU's number, a scale, " RAW_CODE
                     "HEX or a parameter such as chip:0",
                     error, "unknown option '%s'", option);
}

static bool parse_event(struct perfevent_section *section, unsigned number, const char *text,
                        const char *comment, GError **error)
{
    g_auto(GStrv) words = split_words(text, " ");
    struct perfevent_line *line = g_new(struct perfevent_line, 1);

    *line = (struct perfevent_line){
        .number = number,
        .event = g_strdup(*words),
        .text = g_strjoinv(" ", words),
        .comment = comment && *comment ? g_strdup(comment) : NULL,
        .is_dynamic = section->kind == SECTION_DYNAMIC,
        .terms = g_string_new(NULL),
        .scale = 1,
    };
    g_ptr_array_add(section->lines, line);
    if (!g_ascii_isalpha(*text))
        return fail(error, ERROR_INVALID, "expected a heading or an event, not '%s'", *words);
    for (char **option = words + 1; *option; option++)
        if (!parse_option(line, *option, error))
            return false;
    /* As in perfevent, only a virtual processor's domain has a partition, and by default the 0th.
     */
    if (line->domain > LAST_PHYSICAL_DOMAIN)
        g_string_append_printf(line->terms, ",lpar=%u", line->lpar);
    return true;
}

static bool parse_line(GPtrArray *sections, unsigned number, const char *bytes, size_t length,
                       GError **error)
{
    struct perfevent_section *section = sections->pdata[sections->len - 1];
    g_autofree char *text = printable(bytes, length);
    char *comment = strchr(text, '#');

    if (comment) {
        *comment++ = '\0';
        g_strstrip(comment);
    }
    if (!*g_strstrip(text))
        return true;
    /* Half of the limit leaves room for the NAME. */
    if (strlen(text) > LINE_LIMIT / 2)
        return fail(error, ERROR_INVALID, "the line is longer than the limit of %d bytes",
                    LINE_LIMIT / 2);
    if (*text == '[')
        return parse_heading(sections, number, text, error);
    if (!g_str_equal(text, "||"))
        return parse_event(section, number, text, comment, error);
    section->has_alternative = section->kind == SECTION_DERIVED;
    if (section->has_alternative)
        add_section(sections, SECTION_DERIVED, section->number, g_strdupv(section->words));
    return true;
}

GPtrArray *perfevent_parse(const char *path, const GString *text, GError **error)
{
    g_autoptr(GPtrArray) sections = g_ptr_array_new_with_free_func(section_free);
    const char *rest = text->str;

    if (strlen(text->str) != text->len)
        return fail_with(NULL, error, ERROR_INVALID,
                         "%s: this is not plain text (it has NUL bytes); save the file as UTF-8",
                         path);
    if (g_str_has_prefix(rest, BYTE_ORDER_MARK))
        rest += strlen(BYTE_ORDER_MARK);
    add_section(sections, SECTION_TABLES, 0, g_new0(char *, 1));
    for (unsigned number = 1; *rest; number++) {
        const size_t length = strcspn(rest, "\r\n");

        if (!(number <= LINE_COUNT_LIMIT
                  ? parse_line(sections, number, rest, length, error)
                  : fail(error, ERROR_INVALID, "more than the limit of %d lines",
                         LINE_COUNT_LIMIT))) {
            g_prefix_error(error, "%s:%u: ", path, number);
            return NULL;
        }
        rest += length;
        rest += *rest == '\r';
        rest += *rest == '\n';
    }
    if (sections->len == 1)
        return fail_with(NULL, error, ERROR_INVALID,
                         "%s: it has no heading such as [skx], so it is no perfevent.conf", path);
    return g_steal_pointer(&sections);
}
