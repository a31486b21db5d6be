#include "sources/sampling/protocol.h"

#include "util/message.h"

#include <string.h>

#define FIXED_SIZE offsetof(struct update, texts)

void update_put(struct update_writer *writer, const struct update *update)
{
    if (writer->length > UPDATE_LIMIT - FIXED_SIZE - (size_t)TEXT_COUNT * (STACK_NAME_LIMIT + 1))
        update_flush(writer);

    char *at = mempcpy(writer->message + writer->length, update, FIXED_SIZE);
    for (unsigned i = 0; i < TEXT_COUNT; i++) {
        if (update->texts[i])
            at = mempcpy(at, update->texts[i], strnlen(update->texts[i], STACK_NAME_LIMIT));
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
        const char *nul = memchr(*at, '\0', MIN((size_t)(end - *at), STACK_NAME_LIMIT + 1));

        if (!nul)
            return false;
        update->texts[i] = *at;
        *at = nul + 1;
    }
    return true;
}
