#include "perf/perf_output.h"

#include <stddef.h>
#include <string.h>

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"
#define DESCRIPTION_INDENT "    "

/* From perf's own description of perf.data. */
#define STREAM_MAGIC "PERFILE2"
#define STREAM_HEADER_SIZE 16
#define RECORD_ATTRIBUTES 64
#define RECORD_EVENT_UPDATE 78
#define UPDATE_HEADER_SIZE 16 /* its kind, and an identifier */
enum update_kind { UPDATE_UNIT, UPDATE_SCALE, UPDATE_NAME };

/* Joins the lines from the one that opens a bracket to the one that closes it. */
static char *description_at(char *const *line)
{
    GString *text = g_string_new(NULL);

    for (; *line && g_str_has_prefix(*line, DESCRIPTION_INDENT); line++) {
        g_string_append_printf(text, "%s%s", text->len ? " " : "", *line + strspn(*line, " "));
        if (g_str_has_suffix(text->str, "]"))
            break;
    }
    if (*text->str != '[' || !g_str_has_suffix(text->str, "]"))
        g_string_assign(text, "[]");
    return g_string_free(g_string_erase(g_string_truncate(text, text->len - 1), 0, 1), FALSE);
}

void perf_output_read_list(const GByteArray *output, catalog_visit *visit, void *data)
{
    g_autofree char *text = g_strndup(output->len ? (const char *)output->data : "", output->len);
    const char *topic = NULL;

    for (char *at = text; *at; at++)
        *at = g_ascii_isprint(*at) || *at == '\n' ? *at : ' ';

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        g_strchomp(*line);
    for (char **line = lines; *line; line++) {
        const size_t indent = strspn(*line, " ");
        const char *name = *line + indent;

        if (!indent && g_str_has_suffix(*line, ":")) {
            (*line)[strlen(*line) - 1] = '\0';
            topic = *line;
        } else if (topic && indent == 2 && !name[strspn(name, NAME_CHARACTERS)]) {
            /* What perf has from sysfs or the kernel's ABI has more on its line. */
            g_autofree char *description = description_at(line + 1);
            g_autofree char *lower = g_ascii_strdown(name, -1);

            visit(&(struct catalog_entry){ lower, topic, description, ENTRY_FROM_PERF }, data);
        } else if (indent == 2 && g_str_has_suffix(name, "[Kernel PMU event]")) {
            /* So it calls one of its own that has no description. The kernel's have no dot. */
            g_autofree char *lower = g_ascii_strdown(name, (gssize)strspn(name, NAME_CHARACTERS));

            if (strchr(lower, '.'))
                visit(&(struct catalog_entry){ lower, "other", "", ENTRY_FROM_PERF }, data);
        }
    }
}

struct stream {
    GArray *answers; /* struct perf_answer, as far as their attributes tell */
    unsigned named;  /* how many have been visited */
    double scale;    /* these two are for the next */
    char *unit;
    void (*visit)(const struct perf_answer *answer, void *data);
    void *data;
};

static void take_attributes(struct stream *stream, const uint8_t *body, size_t size)
{
    struct perf_event_attr attr = { 0 };

    memcpy(&attr, body, MIN(size, sizeof(attr)));

    struct perf_answer answer = { .type = attr.type,
                                  .config = { attr.config, attr.config1, attr.config2 } };
    if (MIN(size, attr.size) >= CONFIG3_OFFSET + sizeof(uint64_t))
        memcpy(&answer.config[3], body + CONFIG3_OFFSET, sizeof(uint64_t));
    g_array_append_val(stream->answers, answer);
}

/* On a hybrid processor it is cpu_core/NAME/, and a box's may be followed by its PMU. */
static char *bare_name(const char *text)
{
    const char *name = strchr(text, '/') ? strchr(text, '/') + 1 : text;

    return g_ascii_strdown(name, (gssize)strspn(name, NAME_CHARACTERS));
}

/* Identifiers are of no use here, but each event's updates come in order, and end with its name. */
static void take_update(struct stream *stream, const uint8_t *body, size_t size)
{
    uint64_t kind = 0;

    if (size < UPDATE_HEADER_SIZE + sizeof(double))
        return;
    memcpy(&kind, body, sizeof(kind));

    g_autofree char *text =
        g_strndup((const char *)body + UPDATE_HEADER_SIZE, size - UPDATE_HEADER_SIZE);
    if (kind == UPDATE_SCALE) {
        memcpy(&stream->scale, body + UPDATE_HEADER_SIZE, sizeof(double));
    } else if (kind == UPDATE_UNIT) {
        g_free(stream->unit);
        stream->unit = g_strcanon(g_steal_pointer(&text), NAME_CHARACTERS "/", '_');
    } else if (kind == UPDATE_NAME) {
        g_autofree char *name = bare_name(text);
        g_autofree char *unit = g_steal_pointer(&stream->unit);

        if (stream->named < stream->answers->len) {
            struct perf_answer answer =
                g_array_index(stream->answers, struct perf_answer, stream->named);

            answer.name = name;
            answer.scale = stream->scale;
            answer.unit = unit ?: "";
            stream->visit(&answer, stream->data);
        }
        stream->named++;
        stream->scale = 1;
    }
}

static void ignore(const struct perf_answer *answer, void *data)
{
    (void)answer, (void)data;
}

/* Returns whether every event had a name. If one had none, the rest would get the wrong ones. */
static bool walk(const GByteArray *output,
                 void (*visit)(const struct perf_answer *answer, void *data), void *data)
{
    g_autoptr(GArray) answers = g_array_new(FALSE, FALSE, sizeof(struct perf_answer));
    struct stream stream = { answers, .scale = 1, .visit = visit, .data = data };
    struct perf_event_header header;

    for (size_t at = STREAM_HEADER_SIZE; at + sizeof(header) <= output->len; at += header.size) {
        memcpy(&header, output->data + at, sizeof(header));
        if (header.size < sizeof(header) || header.size > output->len - at)
            break;
        if (header.type == RECORD_ATTRIBUTES)
            take_attributes(&stream, output->data + at + sizeof(header),
                            header.size - sizeof(header));
        else if (header.type == RECORD_EVENT_UPDATE)
            take_update(&stream, output->data + at + sizeof(header), header.size - sizeof(header));
    }
    g_free(stream.unit);
    return stream.named && stream.named == answers->len;
}

bool perf_output_read_record(const GByteArray *output,
                             void (*visit)(const struct perf_answer *answer, void *data),
                             void *data)
{
    return output->len >= STREAM_HEADER_SIZE &&
           memcmp(output->data, STREAM_MAGIC, strlen(STREAM_MAGIC)) == 0 &&
           walk(output, ignore, NULL) && walk(output, visit, data);
}
