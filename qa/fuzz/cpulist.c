#include "util/cpulist.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) list = cpulist_parse(text, &error);

    g_assert_true(!list != !error);
    g_assert_true(!list || list->len <= CPU_LIMIT);
    return 0;
}
