/* Lists of CPU numbers as the kernel writes them: "0-7,16". Held as a sorted GArray of unsigned. */
#pragma once

#include "util/error.h"

#define CPU_LIMIT 8192 /* the kernel's largest NR_CPUS */

GArray *cpulist_new(void);

/* Accepts spaces as well as commas, any order, overlaps, and the empty list. NULL on error. */
GArray *cpulist_parse(const char *text, GError **error);

/* Restores the order after appending. */
void cpulist_sort(GArray *list);

/* A NULL list stands for every CPU. */
bool cpulist_has(GArray *list, unsigned cpu);

void cpulist_print(const GArray *list, GString *out);
