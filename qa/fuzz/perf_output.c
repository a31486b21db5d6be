/* Whatever perf prints, the names and units that come of it can stand in a file of fields. */
#include "perf/perf_output.h"
#include "fuzz.h"

#include <string.h>

static void check_entry(const struct catalog_entry *entry, G_GNUC_UNUSED void *data)
{
    g_assert_true(*entry->spec && !strpbrk(entry->spec, "\t\n ,/"));
    g_assert_true(!strpbrk(entry->group, "\t\n") && !strpbrk(entry->description, "\t\n"));
}

static void check_answer(const struct perf_answer *answer, G_GNUC_UNUSED void *data)
{
    g_assert_true(!strpbrk(answer->name, "\t\n") && !strpbrk(answer->unit, "\t\n"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GByteArray) list = g_byte_array_new();
    g_autoptr(GByteArray) record = g_byte_array_new();

    g_byte_array_append(list, (const uint8_t *)"topic:\n", strlen("topic:\n"));
    perf_output_read_list(g_byte_array_append(list, data, (unsigned)size), check_entry, NULL);
    g_byte_array_append(record, (const uint8_t *)"PERFILE2\x10\0\0\0\0\0\0", 2 * sizeof(uint64_t));
    perf_output_read_record(g_byte_array_append(record, data, (unsigned)size), check_answer, NULL);
    return 0;
}
