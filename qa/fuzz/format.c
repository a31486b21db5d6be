#include "perf/format.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    uint64_t config[CONFIG_WORDS] = { 0 };
    struct format_field field;

    if (!format_parse(text, &field))
        return 0;

    const uint64_t widest = UINT64_MAX >> (64 - __builtin_popcountll(field.mask));
    g_assert_true(format_place(field, widest, config) && config[field.word] == field.mask);
    g_assert_true(widest == UINT64_MAX || !format_place(field, widest + 1, config));
    return 0;
}
