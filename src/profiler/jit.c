#include "profiler/jit.h"

#include "profiles/labels.h"
#include "symbols/table.h"

#include <string.h>

#define ADDRESS_DIGITS 8  /* a hexadecimal number this long is taken for an address */
#define REST_PER_BYTE 200 /* nanoseconds, so that a huge map that keeps changing leaves us time */

static void forget(struct jit *jit)
{
    ranges_free(jit->names);
    g_free(jit->last_line);
    *jit = (struct jit){ 0 };
}

void jit_free(struct jit *jit)
{
    if (jit)
        forget(jit);
    g_free(jit);
}

/* Java puts addresses in the names of lambdas, and anonymous clients see these names. */
static void remove_addresses(char *name)
{
    for (char *at = name; *at; at++) {
        const bool has_prefix =
            at - name >= 2 && g_ascii_strncasecmp(at - 2, "0x", strlen("0x")) == 0;
        const bool begins_word = at == name || !g_ascii_isalnum(at[-1]);
        const size_t digits = has_prefix || begins_word ? strspn(at, "0123456789abcdefABCDEF") : 0;

        if (digits >= ADDRESS_DIGITS && (has_prefix || !g_ascii_isalnum(at[digits])))
            memmove(at, at + digits, strlen(at + digits) + 1);
        if (!*at)
            return;
    }
}

static void parse_line(struct jit *jit, char *line, size_t *spent)
{
    char *after_start = NULL, *name = NULL;
    const uint64_t start = g_ascii_strtoull(line, &after_start, 16);
    const uint64_t size = g_ascii_strtoull(after_start, &name, 16);

    if (!g_ascii_isspace(*after_start) || !g_ascii_isspace(*name))
        return;
    remove_addresses(g_strstrip(name));

    g_autofree char *label = label_function(JIT_MODULE, name, strlen(name));
    char *room = ranges_put(&jit->names, start, start + size, strlen(label) + 1, spent);
    if (room)
        memcpy(room, label, strlen(label) + 1);
}

void jit_parse(struct jit *jit, const char *text, size_t size, uint64_t offset, size_t *spent)
{
    const char *at = text;

    for (const char *end; (end = memchr(at, '\n', size - (size_t)(at - text))); at = end + 1) {
        g_autofree char *line = g_strndup(at, MIN((size_t)(end - at), SYMBOL_LIMIT));

        g_free(jit->last_line);
        jit->last_line = g_strdup(line);
        jit->offset = offset + (size_t)(at - text);
        parse_line(jit, line, spent);
    }
}

/* Returns false if the file is not the one that we knew, with more at its end. */
static bool read_more(struct jit *jit, struct broker_request *request, struct broker *broker,
                      size_t *spent)
{
    struct broker_reply reply;
    size_t size = 0;

    request->known = jit->stamp;
    request->offset = jit->offset;
    jit->good_until = clock_now();

    g_autoptr(GBytes) bytes = broker_fetch(broker, request, &reply);
    if (!reply.error && !reply.may_name) {
        forget(jit);
        *jit = (struct jit){ .good_until = clock_now(), .is_private = true };
    }
    /* If the process has gone, what was read while it ran is the best there is. */
    if (!bytes)
        return true;

    const char *text = g_bytes_get_data(bytes, &size) ?: "";
    if (jit->last_line &&
        (reply.stamp.inode != jit->stamp.inode || reply.stamp.size <= jit->stamp.size ||
         reply.offset != jit->offset || size < strlen(jit->last_line) ||
         memcmp(text, jit->last_line, strlen(jit->last_line)) != 0))
        return false;

    /* The end of a long file begins in the middle of a line. */
    const char *start = reply.offset == jit->offset ? text : memchr(text, '\n', size);
    const size_t skipped = start ? (size_t)(start - text) : size;
    jit->stamp = reply.stamp;
    jit->is_private = false;
    jit->good_until += size * REST_PER_BYTE;
    jit_parse(jit, text + skipped, size - skipped, reply.offset + skipped, spent);
    return true;
}

void jit_refresh(struct jit *jit, uint32_t pid, uint64_t time, struct broker *broker, size_t *spent)
{
    if (time <= jit->good_until)
        return;

    struct broker_request request = { .kind = BROKER_JIT, .pid = pid, .alive_at = time };
    if (!read_more(jit, &request, broker, spent)) {
        forget(jit);
        read_more(jit, &request, broker, spent);
    }
}
