/* Asks perf for its names, and for their codes. */
#pragma once

#include "perf/perf_answers.h"

#define INSTALL_PERF                                                                               \
    "for vendors' names, install perf (the package linux-perf on Debian, perf on Fedora and "      \
    "RHEL, "                                                                                       \
    "and this kernel's linux-tools on Ubuntu)"

/*
 * Adds the list to `answers`, if they lack it, and the codes of those of `wanted` (a set of names
 * in lower case) that are in the list. It takes 30 s at most. What goes wrong is left in `failure`.
 */
void perf_questions_ask(const char *perf, const struct pmus *pmus, GHashTable *wanted,
                        struct perf_answers *answers);
