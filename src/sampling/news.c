#include "sampling/news.h"

#include "opener/protocol.h"

#include <string.h>

#define FIXED_SIZE offsetof(struct news, texts)

void news_put(struct news_writer *writer, const struct news *news)
{
    if (writer->length > NEWS_LIMIT - FIXED_SIZE - (size_t)TEXT_COUNT * (STACK_NAME_LIMIT + 1))
        news_flush(writer);

    char *at = mempcpy(writer->message + writer->length, news, FIXED_SIZE);
    for (unsigned i = 0; i < TEXT_COUNT; i++) {
        if (news->texts[i])
            at = mempcpy(at, news->texts[i], strnlen(news->texts[i], STACK_NAME_LIMIT));
        *at++ = '\0';
    }
    writer->length = (size_t)(at - writer->message);
}

void news_flush(struct news_writer *writer)
{
    if (writer->length)
        message_send(writer->socket, writer->message, writer->length, NULL, 0);
    writer->length = 0;
}

bool news_take(const char **at, const char *end, struct news *news)
{
    if ((size_t)(end - *at) < FIXED_SIZE)
        return false;
    memcpy(news, *at, FIXED_SIZE);
    *at += FIXED_SIZE;
    for (unsigned i = 0; i < TEXT_COUNT; i++) {
        const char *nul = memchr(*at, '\0', MIN((size_t)(end - *at), STACK_NAME_LIMIT + 1));

        if (!nul)
            return false;
        news->texts[i] = *at;
        *at = nul + 1;
    }
    return true;
}
