#include "util/cpulist.h"

#include <stdint.h>
#include <string.h>

GArray *cpulist_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(unsigned));
}

static bool mark_range(const char *range, bool chosen[CPU_LIMIT], GError **error)
{
    g_auto(GStrv) ends = g_strsplit(range, "-", 2);
    uint64_t first = 0;
    uint64_t last = 0;

    if (!g_ascii_string_to_unsigned(ends[0], 10, 0, UINT64_MAX, &first, NULL) ||
        !g_ascii_string_to_unsigned(ends[1] ? ends[1] : ends[0], 10, 0, UINT64_MAX, &last, NULL))
        return fail(error, ERROR_INVALID, "'%s' is not a CPU number or a range such as 0-7", range);
    if (first > last)
        return fail(error, ERROR_INVALID, "the range '%s' runs backwards", range);
    if (last >= CPU_LIMIT)
        return fail(error, ERROR_INVALID, "'%s' is beyond the highest CPU number, %d", range,
                    CPU_LIMIT - 1);
    memset(chosen + first, true, last - first + 1);
    return true;
}

GArray *cpulist_parse(const char *text, GError **error)
{
    g_auto(GStrv) ranges = g_strsplit_set(text, ", \t", -1);
    bool chosen[CPU_LIMIT] = { false };

    for (char **range = ranges; *range; range++)
        if (**range && !mark_range(*range, chosen, error))
            return NULL;

    GArray *list = cpulist_new();
    for (unsigned cpu = 0; cpu < CPU_LIMIT; cpu++)
        if (chosen[cpu])
            g_array_append_val(list, cpu);
    return list;
}

static int compare_cpus(const void *left, const void *right)
{
    return (int)*(const unsigned *)left - (int)*(const unsigned *)right;
}

void cpulist_sort(GArray *list)
{
    g_array_sort(list, compare_cpus);
}

bool cpulist_has(GArray *list, unsigned cpu)
{
    return !list || g_array_binary_search(list, &cpu, compare_cpus, NULL);
}

void cpulist_print(const GArray *list, GString *out)
{
    for (unsigned first = 0, last; first < list->len; first = last + 1) {
        const unsigned cpu = g_array_index(list, unsigned, first);

        last = first;
        while (last + 1 < list->len &&
               g_array_index(list, unsigned, last + 1) == cpu + (last + 1 - first))
            last++;
        g_string_append_printf(out, "%s%u", first ? "," : "", cpu);
        if (last > first)
            g_string_append_printf(out, "-%u", cpu + (last - first));
    }
}
