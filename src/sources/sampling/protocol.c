#include "sources/sampling/protocol.h"

#include "util/message.h"

#include <string.h>

#define FIXED_SIZE offsetof(struct update, texts)

G_STATIC_ASSERT(FIXED_SIZE + STACK_NAME_LIMIT + (size_t)(TEXT_COUNT - 1) * TEXT_LIMIT +
                    TEXT_COUNT <=
                UPDATE_LIMIT);

static size_t limit_of(enum update_text text)
{
    return text == TEXT_STACK ? STACK_NAME_LIMIT : TEXT_LIMIT;
}

void update_put(struct update_writer *writer, const struct update *update)
{
    size_t lengths[TEXT_COUNT], size = FIXED_SIZE + TEXT_COUNT;

    for (unsigned i = 0; i < TEXT_COUNT; i++)
        size += lengths[i] = strnlen(update->texts[i] ?: "", limit_of(i));
    if (writer->length + size > UPDATE_LIMIT)
        update_flush(writer);

    char *at = mempcpy(writer->message + writer->length, update, FIXED_SIZE);
    for (unsigned i = 0; i < TEXT_COUNT; i++) {
        at = mempcpy(at, update->texts[i] ?: "", lengths[i]);
        *at++ = '\0';
    }
    writer->length = (size_t)(at - writer->message);
}

void update_flush(struct update_writer *writer)
{
    if (writer->length)
        message_send(writer->socket, writer->message, writer->length, NULL, 0);
    writer->length = 0;
}

bool update_take(const char **at, const char *end, struct update *update)
{
    if ((size_t)(end - *at) < FIXED_SIZE)
        return false;
    memcpy(update, *at, FIXED_SIZE);
    *at += FIXED_SIZE;
    for (unsigned i = 0; i < TEXT_COUNT; i++) {
        const char *nul = memchr(*at, '\0', MIN((size_t)(end - *at), limit_of(i) + 1));

        if (!nul)
            return false;
        update->texts[i] = *at;
        *at = nul + 1;
    }
    return true;
}
