/* Numbers as Protocol Buffers write them: seven bits to a byte, the lowest first. */
#pragma once

#include <glib.h>
#include <stdint.h>

static inline void varint_append(GString *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        g_string_append_c(out, (char)(number | 0x80));
    g_string_append_c(out, (char)number);
}
