#include "util/status.h"

const char *event_state_name(enum event_state state)
{
    static const char *const names[] = {
        [EVENT_COUNTING] = "counting", [EVENT_UNSUPPORTED] = "unsupported",
        [EVENT_INVALID] = "invalid",   [EVENT_FAILED] = "failed",
        [EVENT_STARVED] = "starved",   [EVENT_PAUSED] = "paused",
        [EVENT_REMOVED] = "removed",   [EVENT_STARTING] = "starting",
        [EVENT_RESUMED] = "resumed",
    };

    return names[state];
}

const char *source_state_name(enum source_state state)
{
    static const char *const names[] = {
        [SOURCE_WORKING] = "working", [SOURCE_ABSENT] = "absent",   [SOURCE_OFF] = "off",
        [SOURCE_FAILING] = "failing", [SOURCE_RESUMED] = "resumed",
    };

    return names[state];
}

void reason_add(GString *reason, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (reason)
        g_string_append_vprintf(reason, format, arguments);
    va_end(arguments);
}
