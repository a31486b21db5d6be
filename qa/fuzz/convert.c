/* Whatever converts is an hwperf.conf without mistakes, and holds nothing but printable text. */
#include "fuzz.h"
#include "plan/config.h"
#include "plan/conversion.h"
#include "sources/list.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) input = g_string_new_len((const char *)data, (gssize)size);
    g_autoptr(GError) error = NULL;
    unsigned left_out = 0;
    g_autoptr(GString) text = conversion_run("f", input, &left_out, &error);
    const char *shown = text ? text->str : error->message;

    g_assert_true(g_utf8_validate(shown, -1, NULL));
    for (const char *at = shown; *at; at = g_utf8_next_char(at))
        g_assert_true(*at == '\n' || g_unichar_isprint(g_utf8_get_char(at)));
    if (text) {
        struct config *config = config_parse(source_part_types(), "f", text);

        g_assert_cmpuint(config->problems->len, ==, 0);
        config_free(config);
    }
    return 0;
}
