/* The files in a PMU's format directory, which say where a term's bits go: "config:0-7,32-35". */
#pragma once

#include "perf/event.h"

struct format_field {
    unsigned word; /* index in encoding.config */
    uint64_t mask;
};

/* Also takes a bare "config", or "config1" to "config3", for the whole word. */
bool format_parse(const char *text, struct format_field *field);

/* Replaces the field's bits, low bits first. False, changing nothing, if `value` does not fit. */
bool format_place(struct format_field field, uint64_t value, uint64_t config[CONFIG_WORDS]);
