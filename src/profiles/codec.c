#include "profiles/codec.h"

#include "profiles/varint.h"
#include "util/each.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

#define FORMAT 1
#define BODY_LIMIT ((size_t)64 << 20)
#define NODE_LIMIT ((uint64_t)1 << 20)
#define MILLISECONDS 1000

enum column { SHAPES, USES, NAMES, TICKS, WEIGHTS, COLUMNS };

struct scales {
    uint64_t base_second, mean_weight;
};

static struct scales scales_of(const GPtrArray *list)
{
    uint64_t samples = 0, earliest = UINT64_MAX;

    for_each_pointer(const struct profile_node, node, list) {
        samples += node->samples;
        if (node->ticks)
            earliest = MIN(earliest, g_array_index(node->ticks, struct profile_tick, 0).second);
    }
    return (struct scales){ earliest, ((const struct profile_node *)list->pdata[0])->total /
                                          MAX(samples, 1) };
}

static void encode_samples(const struct profile_node *node, struct scales scales, GString **columns)
{
    const uint64_t excess = node->weight - node->samples * scales.mean_weight;
    uint64_t second = scales.base_second;

    varint_append(columns[TICKS], node->ticks->len);
    for_each_item(const struct profile_tick, tick, node->ticks) {
        varint_append(columns[TICKS], tick->second - second);
        varint_append(columns[TICKS], tick->samples);
        second = tick->second;
    }
    varint_append(columns[WEIGHTS], excess << 1 ^ -(excess >> 63));
}

static void encode_nodes(const GPtrArray *list, struct scales scales, GString *body)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    GString *columns[COLUMNS];

    for (unsigned i = 0; i < COLUMNS; i++)
        columns[i] = g_string_new(NULL);
    for (unsigned i = 1; i < list->len; i++) {
        const struct profile_node *node = list->pdata[i], *before = list->pdata[i - 1];
        const unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, node->name));

        varint_append(columns[SHAPES],
                      2 * (before->depth + 1 - node->depth) + (node->ticks != NULL));
        varint_append(columns[USES], number);
        if (!number) {
            g_string_append_c(g_string_append(columns[NAMES], node->name), '\0');
            g_hash_table_insert(numbers, (void *)node->name,
                                GUINT_TO_POINTER(g_hash_table_size(numbers) + 1));
        }
        if (node->ticks)
            encode_samples(node, scales, columns);
    }
    for (unsigned i = 0; i < COLUMNS; i++) {
        varint_append(body, columns[i]->len);
        g_string_append_len(body, columns[i]->str, (gssize)columns[i]->len);
        g_string_free(columns[i], TRUE);
    }
}

void profile_encode(struct profile *profile, const struct profile_span *span, GString *out)
{
    g_autoptr(GPtrArray) list = profile_list(profile);
    g_autoptr(GString) body = g_string_append_c(g_string_new(span->event), '\0');
    const struct scales scales = scales_of(list);
    const uint64_t numbers[] = { span->from,         span->until,        span->lost,
                                 scales.base_second, scales.mean_weight, list->len - 1 };

    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        varint_append(body, numbers[i]);
    encode_nodes(list, scales, body);

    uLongf size = compressBound(body->len);
    g_autofree Bytef *stream = g_malloc(size);
    if (compress(stream, &size, (const Bytef *)body->str, body->len) != Z_OK)
        return;
    varint_append(out, FORMAT);
    varint_append(out, body->len);
    varint_append(out, size);
    g_string_append_len(out, (const char *)stream, (gssize)size);
}

/* Reading past the end sets *is_damaged, and yields zeros and empty text. */
struct cursor {
    const uint8_t *at, *end;
    bool *is_damaged;
};

static uint64_t take_number(struct cursor *cursor)
{
    uint64_t number = 0;

    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        number |= (uint64_t)(*cursor->at & 0x7f) << shift;
        if (*cursor->at++ < 0x80)
            return number;
    }
    *cursor->is_damaged = true;
    return 0;
}

static const char *take_text(struct cursor *cursor)
{
    const uint8_t *text = cursor->at, *nul = memchr(text, '\0', (size_t)(cursor->end - text));

    *cursor->is_damaged |= !nul;
    cursor->at = nul ? nul + 1 : cursor->end;
    return nul ? (const char *)text : "";
}

static struct cursor take_block(struct cursor *cursor)
{
    const uint64_t size = take_number(cursor), left = (uint64_t)(cursor->end - cursor->at);
    const uint8_t *start = cursor->at;

    *cursor->is_damaged |= size > left;
    cursor->at += MIN(size, left);
    return (struct cursor){ start, cursor->at, cursor->is_damaged };
}

/* The node's weight is shared evenly among its samples. */
static void decode_samples(struct cursor *columns, struct scales scales,
                           struct profile_window *window, struct profile_node *node)
{
    const uint64_t zigzag = take_number(&columns[WEIGHTS]);
    uint64_t second = scales.base_second, all = 0, inside = 0;

    for (uint64_t left = take_number(&columns[TICKS]); left && !*columns->is_damaged; left--) {
        second += take_number(&columns[TICKS]);

        const uint64_t samples = take_number(&columns[TICKS]);
        all += samples;
        inside += (double)second + 1 > window->from && (double)second < window->until ? samples : 0;
    }
    if (!all)
        return;

    const uint64_t whole = all * scales.mean_weight + (zigzag >> 1 ^ -(zigzag & 1));
    *(window->is_baseline ? &node->baseline : &node->weight) +=
        whole / all * inside + whole % all * inside / all;
    node->samples += window->is_baseline ? 0 : inside;
    window->samples += inside;
}

/* Names are counted too, since one below DEPTH_LIMIT adds no node. */
static bool is_too_large(const struct profile *profile)
{
    return MAX(g_hash_table_size(profile->nodes), g_hash_table_size(profile->names)) >
               PROFILE_NODE_LIMIT ||
           profile->name_bytes > PROFILE_NAME_BYTES_LIMIT;
}

static void decode_nodes(struct cursor *body, struct profile_window *window,
                         struct profile *profile)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    struct profile_node *node = &profile->root;
    struct cursor columns[COLUMNS];
    struct scales scales;

    scales.base_second = take_number(body);
    scales.mean_weight = take_number(body);

    const uint64_t count = take_number(body);
    for (unsigned i = 0; i < COLUMNS; i++)
        columns[i] = take_block(body);
    for (uint64_t i = 0; i < count && !*body->is_damaged && !is_too_large(profile); i++) {
        const uint64_t shape = take_number(&columns[SHAPES]), use = take_number(&columns[USES]);

        if (count > NODE_LIMIT || shape / 2 > node->depth || use > names->len) {
            *body->is_damaged = true;
            return;
        }
        if (!use)
            g_ptr_array_add(names, (void *)profile_intern(profile, take_text(&columns[NAMES])));
        for (uint64_t levels = shape / 2; levels; levels--)
            node = node->parent;
        node = profile_interned_child(profile, node, names->pdata[(use ?: names->len) - 1]);
        *body->is_damaged |= shape % 2 && node->depth < DEPTH_COMMAND;
        if (shape % 2)
            decode_samples(columns, scales, window, node);
    }
}

static void decode_body(struct cursor *body, struct profile_window *window, struct profile *profile)
{
    const char *event = take_text(body);
    const double start = (double)take_number(body) / MILLISECONDS;
    const double end = (double)take_number(body) / MILLISECONDS;
    const double from = MAX(start, floor(window->from)), until = MIN(end, ceil(window->until));
    const uint64_t lost = take_number(body);

    /* A chunk may hold samples from a little outside its span. */
    if (end + PROFILE_SLACK < floor(window->from) ||
        (from >= until && g_strcmp0(event, window->event) != 0))
        return;
    window->event = window->event ?: g_strdup(event);
    if (!g_str_equal(event, window->event)) {
        window->other_event = window->other_event ?: g_strdup(event);
        return;
    }
    if (from < until) {
        window->earliest = window->seconds > 0 ? window->earliest : from;
        window->latest = until;
        window->seconds += until - from;
        window->lost += lost;
    }
    decode_nodes(body, window, profile);
}

bool profile_decode(const void *value, size_t size, struct profile_window *window,
                    struct profile *profile, GError **error)
{
    bool is_damaged = false;
    struct cursor chunks = { value, (const uint8_t *)value + size, &is_damaged };

    while (chunks.at < chunks.end && !is_damaged) {
        if (take_number(&chunks) > FORMAT)
            return fail(error, ERROR_UNSUPPORTED,
                        "the profile was recorded by a newer hwperf; upgrade this one");

        const uint64_t claimed = take_number(&chunks);
        const struct cursor stream = take_block(&chunks);
        uLongf length = (uLongf)MIN(claimed, BODY_LIMIT);
        g_autofree Bytef *bytes = g_malloc(length + 1);
        if (uncompress(bytes, &length, stream.at, (uLong)(stream.end - stream.at)) == Z_OK)
            decode_body(&(struct cursor){ bytes, bytes + length, &is_damaged }, window, profile);
        else
            is_damaged = true;
        if (is_too_large(profile))
            return fail(error, ERROR_FAILED,
                        "the profile has over %u frames or %zu MiB of names; choose a shorter time",
                        PROFILE_NODE_LIMIT, PROFILE_NAME_BYTES_LIMIT >> 20);
    }
    return !is_damaged || fail(error, ERROR_FAILED, "a recorded profile is damaged");
}
