#include "plan/ini.h"

#include <ini.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct ini_reader {
    const struct ini_listener *handler;
    void *data;
    const char *rest;
    const char *end;
    unsigned number;
    char *line;  /* the current line, cleaned */
    char *value; /* within `line`; NULL unless it is a setting */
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

    /* This turns the no-break spaces of text pasted from a web page into ordinary ones. */
    g_autofree char *valid = g_utf8_make_valid(start, (gssize)length);
    reader->line = g_utf8_normalize(valid, -1, G_NORMALIZE_ALL_COMPOSE);
    g_strstrip(g_strdelimit(reader->line, "\t\f", ' '));
    for (const char *at = reader->line; *at; at = g_utf8_next_char(at))
        if (!g_unichar_isprint(g_utf8_get_char(at)))
            return "the line has a control character or an invisible one; retype it";
    return NULL;
}

/* inih reports only its first bad line, and would take a tracepoint's colon for an equals sign. */
static const char *check_form(struct ini_reader *reader, size_t room)
{
    char *line = reader->line;
    char *equals = strchr(line, '=');

    if (!*line)
        return NULL;
    if (*line == '[')
        return strlen(line) < room && strchr(line, ']') == line + strlen(line) - 1
                   ? NULL
                   : "expected a heading such as [events] alone on the line";
    if (!equals || equals == line || strpbrk(line, "=:") != equals)
        return "expected NAME = VALUE";
    if ((size_t)(equals - line) + 1 >= room)
        return "the name before '=' is too long";
    reader->value = equals + 1;
    return NULL;
}

/* inih's line buffer is fixed and short, so it gets a setting only as far as the '='. */
static char *read_line(char *buffer, int size, void *data)
{
    struct ini_reader *reader = data;

    g_clear_pointer(&reader->line, g_free);
    reader->value = NULL;
    if (reader->rest == reader->end)
        return NULL;

    const char *problem = take_line(reader);
    if (!problem)
        problem = check_form(reader, (size_t)size);
    if (problem)
        reader->handler->bad_line(reader->number, problem, reader->data);
    g_strlcpy(buffer, problem ? "" : reader->line,
              reader->value ? (size_t)(reader->value - reader->line) + 1 : (size_t)size);
    return buffer;
}

static char *unquote(char *value)
{
    const size_t length = strlen(value);

    if (length < 2 || !strchr("\"'", *value) || value[length - 1] != *value)
        return value;
    value[length - 1] = '\0';
    return g_strstrip(value + 1);
}

static int pass_on(void *data, const char *section, const char *key, const char *cut_value)
{
    const struct ini_reader *reader = data;
    g_autofree char *lower_section = g_strstrip(g_utf8_make_valid(section, -1));

    (void)cut_value;
    for (char *letter = lower_section; *letter; letter++)
        *letter = g_ascii_tolower(*letter);
    reader->handler->setting(&(struct setting){ .line = reader->number,
                                                .section = lower_section,
                                                .key = key,
                                                .value = unquote(g_strstrip(reader->value)) },
                             reader->data);
    return 1;
}

void ini_read(const GString *bytes, const struct ini_listener *handler, void *data)
{
    struct ini_reader reader = {
        .handler = handler,
        .data = data,
        .rest = bytes->str +
                (g_str_has_prefix(bytes->str, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0),
        .end = bytes->str + bytes->len,
    };

    ini_parse_stream(read_line, &reader, pass_on, &reader);
}
