/* Reads what perf prints. Any bytes at all are safe. */
#pragma once

#include "perf/event.h"

/* Visits the events that `perf list` has from its own tables. Each group is perf's topic. */
void perf_output_read_list(const GByteArray *output, catalog_visit *visit, void *data);

/* An event on one PMU. Its texts last for the visit. */
struct perf_answer {
    const char *name; /* in lower case, without the PMU */
    uint32_t type;
    uint64_t config[CONFIG_WORDS];
    double scale;
    const char *unit; /* or "" */
};

/*
 * Visits each event in the stream that `perf stat record -o -` writes. That has every bit of the
 * codes, and the scale; perf's text has neither in every version. False if it is no such stream.
 */
bool perf_output_read_record(const GByteArray *output,
                             void (*visit)(const struct perf_answer *answer, void *data),
                             void *data);
