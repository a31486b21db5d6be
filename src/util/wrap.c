#include "util/wrap.h"

#include <string.h>

#define WIDTH 80

void wrap_append(GString *out, const char *text, size_t indent)
{
    const char *newline = memrchr(out->str, '\n', out->len);
    size_t column = strlen(newline ? newline + 1 : out->str);

    for (const char *word = text; *word;) {
        const size_t spaces = strspn(word, " ");
        size_t length = spaces + strcspn(word + spaces, " ");

        if (word != text && column + length > WIDTH) {
            g_string_append_printf(out, "\n%*s", (int)indent, "");
            column = indent;
            word += spaces;
            length -= spaces;
        }
        g_string_append_len(out, word, (gssize)length);
        column += length;
        word += length;
    }
    g_string_append_c(out, '\n');
}
