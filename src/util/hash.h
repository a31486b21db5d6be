/* A quick hash for long keys that other users have a say in. */
#pragma once

#include <stdint.h>
#include <string.h>

/* With a random seed, collisions cannot be prepared. */
static inline unsigned hash_bytes(const void *bytes, size_t size, uint64_t seed)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = seed + size;

    for (size_t offset = 0; offset < size; offset += sizeof(hash)) {
        uint64_t word = 0;

        if (size - offset >= sizeof(word))
            memcpy(&word, (const char *)bytes + offset, sizeof(word));
        else
            memcpy(&word, (const char *)bytes + offset, size - offset);
        word = (word ^ seed) * odd;
        hash = (hash ^ hash >> 32 ^ word ^ word >> 29) * odd;
    }
    return (unsigned)(hash >> 32);
}
