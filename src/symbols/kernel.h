/* The kernel's functions. */
#pragma once

#include "symbols/table.h"

#include <stdio.h>

/* From /proc/kallsyms, by address. A module's are named "SYMBOL\t[MODULE]". */
struct table *kernel_symbols(FILE *kallsyms);

/* From the text of /proc/modules: a number that changes when a module comes, goes or moves. */
uint64_t kernel_modules_digest(const char *modules);
