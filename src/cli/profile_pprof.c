/* pprof's format: profile.proto of github.com/google/pprof, compressed with gzip. */
#include "cli/profile_print.h"

#include "profiles/varint.h"
#include "util/clock.h"
#include "util/each.h"

#include <zlib.h>

#define GZIP_WINDOW (MAX_WBITS + 16)

/* The numbers of the fields. */
enum {
    SAMPLE_TYPE = 1,
    SAMPLE,
    MAPPING,
    LOCATION,
    FUNCTION,
    STRING,
    TIME = 9,
    DURATION,
    COMMENT = 13
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { ID = 1 };
enum { MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS };
enum { LOCATION_MAPPING = 2, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_NAME = 2 };

struct writer {
    GString *out;
    GHashTable *strings, *mappings, *locations; /* numbers, from 1 */
};

static void put_number(GString *message, unsigned field, uint64_t number)
{
    varint_append(message, field << 3);
    varint_append(message, number);
}

/* Frees `inner`. */
static void put_message(GString *message, unsigned field, GString *inner)
{
    varint_append(message, field << 3 | 2);
    varint_append(message, inner->len);
    g_string_append_len(message, inner->str, (gssize)inner->len);
    g_string_free(inner, TRUE);
}

static GString *pair(unsigned field, uint64_t number, unsigned other_field, uint64_t other)
{
    GString *message = g_string_new(NULL);

    put_number(message, field, number);
    put_number(message, other_field, other);
    return message;
}

/* Returns whether the key is new. */
static bool number_for(GHashTable *numbers, const char *key, unsigned *number)
{
    *number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
    if (*number)
        return false;
    *number = g_hash_table_size(numbers) + 1;
    g_hash_table_insert(numbers, g_strdup(key), GUINT_TO_POINTER(*number));
    return true;
}

static unsigned string(const struct writer *writer, const char *text)
{
    unsigned number = 0;

    if (number_for(writer->strings, text, &number))
        put_message(writer->out, STRING, g_string_new(text));
    return number - 1;
}

static unsigned readable_string(const struct writer *writer, const char *name)
{
    g_autofree char *text = profile_readable(name);

    return string(writer, text);
}

static unsigned mapping(const struct writer *writer, const char *module, const char *build_id)
{
    g_autofree char *key = g_strconcat(module, ":", build_id, NULL);
    unsigned number = 0;

    if (number_for(writer->mappings, key, &number)) {
        GString *message = pair(ID, number, MAPPING_FILE, readable_string(writer, module));

        put_number(message, MAPPING_LIMIT, INT64_MAX);
        put_number(message, MAPPING_BUILD_ID, string(writer, build_id));
        put_number(message, MAPPING_HAS_FUNCTIONS, true);
        put_message(writer->out, MAPPING, message);
    }
    return number;
}

/* Each has a function of the same number. A symbol that is ours keeps its module. */
static unsigned location(const struct writer *writer, const char *frame)
{
    g_autofree char *build_id = NULL;
    uint64_t address = 0;
    unsigned number = 0;

    if (!number_for(writer->locations, frame, &number))
        return number;
    stripped_parse(frame, &address, &build_id);

    const char *colon = strchrnul(frame, ':');
    g_autofree char *module = g_strndup(frame, (size_t)(colon - frame));
    GString *message = pair(ID, number, LOCATION_MAPPING, mapping(writer, module, build_id ?: ""));
    GString *line = g_string_new(NULL);
    put_number(line, LINE_FUNCTION, number);
    put_number(message, LOCATION_ADDRESS, address);
    put_message(message, LOCATION_LINE, line);
    put_message(writer->out, LOCATION, message);
    put_message(writer->out, FUNCTION,
                pair(ID, number, FUNCTION_NAME,
                     readable_string(writer, *colon && colon[1] != '[' ? colon + 1 : frame)));
    return number;
}

static void put_label(const struct writer *writer, GString *sample, const char *key,
                      const char *name)
{
    const unsigned key_number = string(writer, key);

    put_message(sample, SAMPLE_LABEL,
                pair(LABEL_KEY, key_number, LABEL_TEXT, readable_string(writer, name)));
}

/* A baseline is negative and labelled, as pprof's own -diff_base makes it. */
static void put_sample(const struct writer *writer, const struct profile_view *view,
                       const struct profile_node *node, bool of_baseline)
{
    GString *sample = g_string_new(NULL);
    const struct profile_node *frame = node;

    for (; frame->depth >= DEPTH_FRAMES; frame = frame->parent)
        put_number(sample, SAMPLE_LOCATION, location(writer, frame->name));
    if (!view->compares)
        put_number(sample, SAMPLE_VALUE, node->samples);
    put_number(sample, SAMPLE_VALUE, of_baseline ? -node->baseline : node->weight);
    put_label(writer, sample, "command", frame->name);
    if (*frame->parent->name)
        put_label(writer, sample, "cgroup", frame->parent->name);
    if (of_baseline)
        put_label(writer, sample, "pprof::base", "true");
    put_message(writer->out, SAMPLE, sample);
}

static void put_type(const struct writer *writer, const char *name, const char *unit)
{
    const unsigned name_number = readable_string(writer, name);

    put_message(writer->out, SAMPLE_TYPE,
                pair(TYPE_NAME, name_number, TYPE_UNIT, string(writer, unit)));
}

static void append_gzip(const GString *plain, GString *out)
{
    z_stream stream = { .next_in = (Bytef *)plain->str, .avail_in = (uInt)plain->len };

    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("zlib has no memory");
    stream.avail_out = (uInt)deflateBound(&stream, plain->len);

    g_autofree char *packed = g_malloc(stream.avail_out);
    stream.next_out = (Bytef *)packed;
    deflate(&stream, Z_FINISH);
    g_string_append_len(out, packed, (gssize)stream.total_out);
    deflateEnd(&stream);
}

void profile_print_pprof(const struct profile_view *view, GString *out)
{
    const struct profile_window *window = &view->input->window;
    g_autoptr(GString) plain = g_string_new(NULL);
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) mappings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) locations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const struct writer writer = { plain, strings, mappings, locations };
    const bool is_clock = g_str_has_prefix(window->event, "cpu-clock") ||
                          g_str_has_prefix(window->event, "task-clock");

    string(&writer, "");
    if (!view->compares)
        put_type(&writer, "samples", "count");
    put_type(&writer, window->event, is_clock ? "nanoseconds" : "count");
    put_number(plain, TIME, (uint64_t)(window->earliest * SECOND));
    put_number(plain, DURATION, (uint64_t)(window->seconds * SECOND));
    put_number(plain, COMMENT, string(&writer, view->title));
    for_each_pointer(const struct profile_node, node, view->list) {
        if (node->weight)
            put_sample(&writer, view, node, false);
        if (node->baseline)
            put_sample(&writer, view, node, true);
    }
    append_gzip(plain, out);
}
