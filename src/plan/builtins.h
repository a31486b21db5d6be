/* The named sets of events that [agent] presets switches on. */
#pragma once

#include "perf/event.h"

enum preset {
    PRESET_CORE,
    PRESET_SOFTWARE,
    PRESET_BANDWIDTH,
    PRESET_VMWARE,
    PRESET_ENERGY,
    PRESET_COUNT,
};

#define PRESET_BIT(preset) (1U << (preset))
#define ALL_PRESETS (PRESET_BIT(PRESET_COUNT) - 1)
/* Fresh energy readings for anonymous clients are a side channel (CVE-2020-8694). */
#define DEFAULT_PRESETS (ALL_PRESETS & ~PRESET_BIT(PRESET_ENERGY))

#define BUILTIN_ID_LIMIT 256

struct builtin_event {
    unsigned id; /* part of its PMIDs, so it never changes; below BUILTIN_ID_LIMIT */
    enum preset preset;
    const char *name;
    const char *spec;
    struct shape shape;
    const char *summary;
    bool on_demand; /* counting it slows the machine, so that waits until a client wants it */
};

/* Ends with a row that has no name. */
extern const struct builtin_event builtin_events[];

const char *preset_name(enum preset preset);

/* NULL unless `name` is built in. */
const struct builtin_event *builtin_event_named(const char *name);
