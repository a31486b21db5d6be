#include "plan/ini.h"

#include <string.h>

struct ini_reader {
    const char *rest;
    const char *end;
    unsigned number;
    char *line; /* the current line, cleaned */
    char *comment;
    struct heading heading;
};

static void skip_line_end(struct ini_reader *reader)
{
    if (reader->rest < reader->end && *reader->rest == '\r')
        reader->rest++;
    if (reader->rest < reader->end && *reader->rest == '\n')
        reader->rest++;
}

/* Returns why the line cannot be used, or NULL. */
static const char *take_line(struct ini_reader *reader)
{
    const char *start = reader->rest;

    while (reader->rest < reader->end && *reader->rest != '\n' && *reader->rest != '\r')
        reader->rest++;

    /* No value holds # or ;, so a comment needs no space before it. */
    const size_t whole = (size_t)(reader->rest - start);
    const size_t length = strcspn(start, "#;\r\n");
    skip_line_end(reader);
    reader->number++;
    if (memchr(start, '\0', whole)) {
        reader->rest = reader->end;
        return "this is not plain text (it has NUL bytes); save the file as UTF-8";
    }
    if (length > LINE_LIMIT)
        return "the line is longer than the limit of " G_STRINGIFY(LINE_LIMIT) " bytes";
    reader->comment = g_strndup(start + length, whole - length);
    for (char *at = reader->comment; *at; at++)
        if (!g_ascii_isprint(*at))
            *at = g_ascii_isspace(*at) ? ' ' : '?';

    /* This turns the no-break spaces of text pasted from a web page into ordinary ones. */
    g_autofree char *valid = g_utf8_make_valid(start, (gssize)length);
    reader->line = g_utf8_normalize(valid, -1, G_NORMALIZE_ALL_COMPOSE);
    g_strstrip(g_strdelimit(reader->line, "\t\f", ' '));
    for (const char *at = reader->line; *at; at = g_utf8_next_char(at))
        if (!g_unichar_isprint(g_utf8_get_char(at)))
            return "the line has a control character or an invisible one; retype it";
    return NULL;
}

static char *unquote(char *value)
{
    const size_t length = strlen(value);

    if (length < 2 || !strchr("\"'", *value) || value[length - 1] != *value)
        return value;
    value[length - 1] = '\0';
    return g_strstrip(value + 1);
}

static void take_heading(struct ini_reader *reader)
{
    g_autofree char *inside = g_ascii_strdown(reader->line + 1, (gssize)strlen(reader->line) - 2);
    g_auto(GStrv) words = g_strsplit_set(inside, " ,", -1);
    GString *qualifiers = g_string_new(NULL);
    const char *section = NULL;

    for (char **word = words; *word; word++) {
        if (**word && section)
            g_string_append_printf(qualifiers, "%s%s", qualifiers->len ? " " : "", *word);
        else if (**word)
            section = *word;
    }
    g_free(reader->heading.section);
    g_free(reader->heading.qualifiers);
    reader->heading = (struct heading){ reader->number, g_strdup(section ?: ""),
                                        g_string_free(qualifiers, FALSE) };
}

/* Returns why the line cannot be used, or NULL. */
static const char *parse_line(struct ini_reader *reader, const struct ini_listener *listener,
                              void *data)
{
    char *line = reader->line;
    char *equals = strchr(line, '=');

    if (*line == '[') {
        if (strchr(line, ']') != line + strlen(line) - 1)
            return "expected a heading such as [agent] alone on the line";
        take_heading(reader);
        listener->heading(&reader->heading, data);
    } else if (*line) {
        /* A tracepoint's colon before any equals sign shows that the NAME has been left out. */
        if (!equals || equals == line || strpbrk(line, "=:") != equals)
            return "expected NAME = VALUE";
        *equals = '\0';
        listener->setting(&(struct setting){ reader->number, &reader->heading, g_strstrip(line),
                                             unquote(g_strstrip(equals + 1)), reader->comment },
                          data);
    }
    return NULL;
}

void ini_read(const GString *bytes, const struct ini_listener *listener, void *data)
{
    struct ini_reader reader = {
        .rest = bytes->str +
                (g_str_has_prefix(bytes->str, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0),
        .end = bytes->str + bytes->len,
        .heading = { 0, g_strdup(""), g_strdup("") },
    };

    while (reader.rest < reader.end) {
        const char *problem = take_line(&reader) ?: parse_line(&reader, listener, data);

        if (problem)
            listener->bad_line(reader.number, problem, data);
        g_clear_pointer(&reader.line, g_free);
        g_clear_pointer(&reader.comment, g_free);
    }
    g_free(reader.heading.section);
    g_free(reader.heading.qualifiers);
}
