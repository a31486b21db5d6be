/* What 'hwperf profile' reads from an archive, and what the profiler reads from other users' files.
 */
#include "fuzz.h"
#include "profiles/codec.h"
#include "profiles/labels.h"
#include "profiles/varint.h"
#include "symbols/cfi.h"
#include "symbols/outline.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

static void decode(const void *value, size_t size)
{
    g_autoptr(profile_t) profile = profile_new();
    struct profile_window window = { .until = INFINITY };

    profile_decode(value, size, &window, profile, NULL);
    g_ptr_array_unref(profile_list(profile));
    g_free(window.event);
    g_free(window.other_event);
}

/* No mutation would get past zlib's checksum. */
static void decode_as_body(const uint8_t *data, size_t size)
{
    uLongf length = compressBound(size);
    g_autofree Bytef *stream = g_malloc(length);
    g_autoptr(GString) chunk = g_string_new("\1");

    compress2(stream, &length, data, size, Z_NO_COMPRESSION);
    varint_append(chunk, size);
    varint_append(chunk, length);
    g_string_append_len(chunk, (const char *)stream, (gssize)length);
    decode(chunk->str, chunk->len);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autofree char *readable = label_readable(text ?: "");
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    struct outline *outline = outline_from_bytes(g_bytes_ref(bytes));
    const struct code_extent *function = outline_function(outline, 1);

    decode(data, size);
    decode_as_body(data, size);
    g_assert(g_utf8_validate(readable, -1, NULL) && !strpbrk(readable, "\n\033"));
    stripped_abbreviate(readable);
    stack_shorten(readable, size / 2);
    cfi_rule_at(bytes, size);
    g_bytes_unref(function ? outline_question(outline, function) : NULL);
    outline_free(outline);
    return 0;
}
