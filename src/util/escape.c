#include "util/escape.h"

#include <string.h>

void escape_append(GString *name, const char *text, size_t length)
{
    for (const char *end = text + length; text < end;) {
        const gunichar character = g_utf8_get_char_validated(text, end - text);

        /* Unprintable takes in the controls that reorder or hide text on a terminal. */
        if (g_unichar_validate(character) && g_unichar_isprint(character) &&
            !strchr(" ,/%", *text)) {
            g_string_append_unichar(name, character);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(name, "%%%02X", (unsigned char)*text++);
        }
    }
}
