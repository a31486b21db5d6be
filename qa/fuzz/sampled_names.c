/* What the profiler reads from other users: a perf-PID.map and a loader's table. */
#include "fuzz.h"
#include "profiler/jit.h"
#include "profiles/labels.h"
#include "symbols/symbols.h"

#include <string.h>

#define ADDRESSES 64

static void check_label(const char *label)
{
    g_assert(g_utf8_validate(label, -1, NULL) && !strpbrk(label, " ,\"\\"));
    for (; *label; label++)
        g_assert(!g_ascii_iscntrl(*label));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct table *table = table_from_bytes(g_bytes_new(data, size));
    struct jit *jit = g_new0(struct jit, 1);
    size_t spent = 0;

    jit_parse(jit, (const char *)data, size, 0, &spent);
    for (uint64_t address = 0; address < ADDRESSES; address++) {
        g_autofree char *name = table ? symbols_name(table, address) : NULL;
        g_autofree char *label = label_function("module", name, name ? strlen(name) : 0);

        check_label(label);
        check_label(ranges_find(jit->names, address) ?: "");
    }
    jit_free(jit);
    table_free(table);
    g_assert(spent == 0);
    return 0;
}
