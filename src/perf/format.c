#include "perf/format.h"

#include "util/cpulist.h"
#include "util/each.h"

bool format_parse(const char *text, struct format_field *field)
{
    static const char *const words[CONFIG_WORDS] = { "config", "config1", "config2", "config3" };
    g_auto(GStrv) parts = g_strsplit(text, ":", 2);

    if (!parts[0])
        return false;
    *field = (struct format_field){ 0 };
    while (!g_str_equal(parts[0], words[field->word]))
        if (++field->word == CONFIG_WORDS)
            return false;

    /* Bits are listed just as CPUs are. */
    g_autoptr(GArray) bits = cpulist_parse(parts[1] ? parts[1] : "0-63", NULL);
    if (!bits)
        return false;
    for_each_item(const unsigned, bit, bits) {
        if (*bit > 63)
            return false;
        field->mask |= UINT64_C(1) << *bit;
    }
    return field->mask != 0;
}

bool format_place(struct format_field field, uint64_t value, uint64_t config[CONFIG_WORDS])
{
    uint64_t spread = 0;

    for (uint64_t rest = field.mask; rest; rest &= rest - 1, value >>= 1)
        if (value & 1)
            spread |= rest & -rest;
    if (value)
        return false;
    config[field.word] = (config[field.word] & ~field.mask) | spread;
    return true;
}
