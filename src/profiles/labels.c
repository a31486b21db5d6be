#include "profiles/labels.h"

#include "profiles/names.h"
#include "util/escape.h"

/* Beyond escape_append: PCP's clients print instance names between quotes, as they are. */
static void append(GString *label, const char *text, size_t length)
{
    size_t done = 0;

    for (size_t i = 0; i < length; i++) {
        if (text[i] != '"' && text[i] != '\\' && (i || text[i] != '['))
            continue;
        escape_append(label, text + done, i - done);
        g_string_append_printf(label, "%%%02X", (unsigned char)text[i]);
        done = i + 1;
    }
    escape_append(label, text + done, length - done);
}

char *label_of(const char *text, size_t length)
{
    GString *label = g_string_new(NULL);

    append(label, text, length);
    return g_string_free(label, FALSE);
}

char *label_function(const char *module, const char *symbol, size_t length)
{
    GString *label = g_string_new(module);

    /* The first colon ends the module. */
    g_string_replace(label, ":", "%3A", 0);
    g_string_append_c(label, ':');
    if (length)
        append(label, symbol, length);
    else
        g_string_append(label, UNKNOWN_NAME);
    return g_string_free(label, FALSE);
}

char *label_readable(const char *label)
{
    GString *text = g_string_new(NULL);

    while (*label) {
        const gunichar character = g_utf8_get_char_validated(label, -1);
        const int code = *label == '%' && g_ascii_isxdigit(label[1]) && g_ascii_isxdigit(label[2])
                             ? g_ascii_xdigit_value(label[1]) * 16 + g_ascii_xdigit_value(label[2])
                             : 0;

        /* A bracket stays encoded, so that no name can pass for one of ours. */
        if (g_ascii_isprint((char)code) && code != '[') {
            g_string_append_c(text, (char)code);
            label += strlen("%00");
        } else if (g_unichar_validate(character) && g_unichar_isprint(character)) {
            g_string_append_unichar(text, character);
            label = g_utf8_next_char(label);
        } else {
            g_string_append_printf(text, "%%%02X", (unsigned char)*label++);
        }
    }
    return g_string_free(text, FALSE);
}
