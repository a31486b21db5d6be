#include "sources/bandwidth/smbios.h"

#include "util/each.h"
#include "util/files.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { TYPE_SYSTEM = 1, TYPE_MEMORY_DEVICE = 17, HEADER_SIZE = 4, SYSTEM_VENDOR = 0x04 };

/* Offsets in a memory device's record. */
enum {
    DATA_WIDTH = 0x0a,
    SIZE = 0x0c,
    LOCATOR = 0x10,
    BANK_LOCATOR = 0x11,
    MEMORY_TYPE = 0x12,
    RATED_SPEED = 0x15,
    CONFIGURED_SPEED = 0x20,
    TECHNOLOGY = 0x28,
    EXTENDED_CONFIGURED_SPEED = 0x58,
};

enum { DDR2 = 0x13, DDR3 = 0x18, DDR4 = 0x1a, DDR5 = 0x22, FLASH = 0x09, NON_VOLATILE = 0x1f };
enum { OPTANE = 0x07, SEE_EXTENDED = 0xffff };

struct record {
    const uint8_t *bytes;
    size_t length;   /* of the fixed part */
    const char *end; /* of the strings after it, at the first of two NULs */
};

/* 0 if the record is too old to have the field. */
static uint32_t number_at(const struct record *record, size_t offset, size_t size)
{
    uint32_t number = 0;

    while (offset + size <= record->length && size--)
        number = number << 8 | record->bytes[offset + size];
    return number;
}

static const char *string_at(const struct record *record, size_t offset)
{
    const char *string = (const char *)record->bytes + record->length;
    uint32_t index = number_at(record, offset, 1);

    for (; index > 1 && string < record->end; index--)
        string += strlen(string) + 1;
    return index == 1 && string < record->end ? string : "";
}

/* Sets *rate, or returns what leaves it in doubt. */
static const char *find_rate(const struct record *record, uint32_t *rate)
{
    const uint32_t type = number_at(record, MEMORY_TYPE, 1);
    const uint32_t width = number_at(record, DATA_WIDTH, 2);
    const uint32_t field = number_at(record, CONFIGURED_SPEED, 2);
    const uint32_t configured =
        field == SEE_EXTENDED ? number_at(record, EXTENDED_CONFIGURED_SPEED, 4) : field;

    if (type != DDR2 && type != DDR3 && type != DDR4 && type != DDR5)
        return "gives a type other than plain DDR2 to DDR5";
    /* Some firmware counts the ECC bits as data. */
    if (width != 64 && width != 72 && width != 80)
        return "gives a width other than 64 bits";
    if (!configured)
        return "gives no configured speed";
    /* Before SMBIOS 3.1 the field was in MHz, and some firmware gave the clock: half the rate. */
    if (field * 2 <= number_at(record, RATED_SPEED, 2) + 1)
        return "gives half the rated speed or less, which may be MHz or MT/s,";
    *rate = configured;
    return NULL;
}

static void add_slot(struct smbios *smbios, const struct record *record)
{
    const uint32_t type = number_at(record, MEMORY_TYPE, 1);
    struct slot slot = {
        .label = g_strstrip(
            g_strjoin(" ", string_at(record, LOCATOR), string_at(record, BANK_LOCATOR), NULL)),
        .filled = number_at(record, SIZE, 2) && type != FLASH && type != NON_VOLATILE &&
                  number_at(record, TECHNOLOGY, 1) != OPTANE,
    };

    for (char *at = slot.label; *at; at++)
        if (!g_ascii_isprint(*at))
            *at = '?';
    slot.doubt = find_rate(record, &slot.rate);
    g_array_append_val(smbios->slots, slot);
}

static void slot_clear(void *slot)
{
    g_free(((struct slot *)slot)->label);
}

void smbios_parse(struct smbios *smbios, const uint8_t *table, size_t size)
{
    *smbios = (struct smbios){ .slots = g_array_new(FALSE, FALSE, sizeof(struct slot)) };
    g_array_set_clear_func(smbios->slots, slot_clear);
    while (size >= HEADER_SIZE && table[1] >= HEADER_SIZE && table[1] < size) {
        const struct record record = { table, table[1],
                                       memmem(table + table[1], size - table[1], "\0", 2) };

        if (!record.end)
            return;
        if (table[0] == TYPE_SYSTEM && !smbios->vendor)
            smbios->vendor = g_strdup(string_at(&record, SYSTEM_VENDOR));
        if (table[0] == TYPE_MEMORY_DEVICE)
            add_slot(smbios, &record);
        table = (const uint8_t *)record.end + 2;
        size -= (size_t)(table - record.bytes);
    }
}

static bool append_file(GByteArray *table, const char *directory, const char *folder,
                        const char *name)
{
    g_autofree char *path = g_build_filename(directory, folder, name, NULL);
    g_autofree char *bytes = NULL;
    size_t size = 0;

    if (!g_file_get_contents(path, &bytes, &size, NULL))
        return false;
    g_byte_array_append(table, (const uint8_t *)bytes, (unsigned)size);
    return true;
}

void smbios_read(struct smbios *smbios, const char *root)
{
    g_autofree char *directory = g_strconcat(root, "/sys/firmware/dmi", NULL);
    g_autofree char *entries = g_strconcat(directory, "/entries", NULL);
    g_autofree char *whole = g_strconcat(directory, "/tables/DMI", NULL);
    g_autoptr(GByteArray) table = g_byte_array_new();

    /* hwloc's captures hold only the memory devices' records. */
    if (!append_file(table, directory, "tables", "DMI")) {
        g_autoptr(GPtrArray) names = directory_names("%s", entries);

        for_each_pointer(const char, name, names)
            append_file(table, entries, name, "raw");
    }
    smbios_parse(smbios, table->data, table->len);
    smbios->is_denied = !table->len && access(whole, R_OK) != 0 && errno == EACCES;
    if (!smbios->vendor)
        smbios->vendor = file_text("%s/sys/class/dmi/id/sys_vendor", root);
}

void smbios_clear(struct smbios *smbios)
{
    g_free(smbios->vendor);
    g_array_unref(smbios->slots);
}
