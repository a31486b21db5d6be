#include "sources/cgroups/protocol.h"

#include "util/message.h"

#include <string.h>

#define TEXT_LIMIT 4096

/* The data follows, and then the text with its NUL. */
struct header {
    uint16_t kind, size, text_size;
    uint32_t number;
} __attribute__((aligned(sizeof(uint64_t))));

static size_t length_of(const struct header *header)
{
    const size_t word = sizeof(uint64_t);

    return (sizeof(*header) + header->size + header->text_size + word - 1) / word * word;
}

void journal_add(struct journal *journal, struct journal_entry entry)
{
    const size_t text_length = entry.text ? strnlen(entry.text, TEXT_LIMIT) : 0;
    const struct header header = { (uint16_t)entry.kind, (uint16_t)entry.size,
                                   (uint16_t)(text_length + 1), entry.number };

    if (journal->length + length_of(&header) > sizeof(journal->message))
        journal_send(journal);

    char *at = mempcpy((char *)journal->message + journal->length, &header, sizeof(header));
    if (entry.size)
        at = mempcpy(at, entry.data, entry.size);
    *(char *)mempcpy(at, entry.text ? entry.text : "", text_length) = '\0';
    journal->length += length_of(&header);
}

void journal_send(struct journal *journal)
{
    if (journal->length)
        message_send(journal->socket, journal->message, journal->length, NULL, 0);
    journal->length = 0;
}

bool journal_take(const char **at, const char *end, struct journal_entry *entry)
{
    const struct header *header = (const void *)*at;
    const size_t left = (size_t)(end - *at);

    if (left < sizeof(*header) || left < length_of(header) || !header->text_size)
        return false;
    *entry = (struct journal_entry){ header->kind, header->number, header + 1, header->size,
                                     (const char *)(header + 1) + header->size };
    *at += length_of(header);
    return entry->text[header->text_size - 1] == '\0';
}
