/* What users are told about an event or a source. The numbers are stored in archives. */
#pragma once

#include <glib.h>

enum event_state {
    EVENT_COUNTING = 0,
    EVENT_UNSUPPORTED = 1,
    EVENT_INVALID = 2,
    EVENT_FAILED = 3,
    EVENT_STARVED = 4,
    EVENT_PAUSED = 5,
    EVENT_REMOVED = 6,
    EVENT_STARTING = 7,
    EVENT_RESUMED = 8, /* only in a client's first fetch after a gap */
};

enum source_state {
    SOURCE_WORKING = 0,
    SOURCE_ABSENT = 1,
    SOURCE_OFF = 2,
    SOURCE_FAILING = 3,
    SOURCE_RESUMED = 4, /* likewise */
};

const char *event_state_name(enum event_state state);
const char *source_state_name(enum source_state state);

/* Appends to a reason for users, unless that is NULL because nobody has asked for it. */
void reason_add(GString *reason, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, yielding `state`, so that a caller can write `return because(...)`. */
#define because(state, reason, ...) (reason_add(reason, __VA_ARGS__), state)
