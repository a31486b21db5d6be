/* The event NAMEs that are built in, whose identifiers are the same everywhere. */
#pragma once

#include "perf/event.h"

#define BUILTIN_ID_LIMIT 256 /* the last is percgroup.time's */

struct builtin_event {
    unsigned id; /* part of its PMIDs, so it never changes; below BUILTIN_ID_LIMIT */
    const char *preset;
    const char *name;
    const char *spec;
    struct shape shape;
    const char *summary;
    bool is_optional; /* as in struct planned_event, unless the configuration names its preset */
    const char *also_for; /* other presets, whose ratios need it */
};

/* Ends with a row that has no name. */
extern const struct builtin_event builtin_events[];

/* NULL unless `name` is built in. */
const struct builtin_event *builtin_event_named(const char *name);
