#include "agent/agent.h"

static const struct metric metrics[] = { { 0 } };

static enum source_state state(void *self, GString *reason)
{
    (void)self;
    if (reason)
        g_string_append(reason, "not in this release");
    return SOURCE_OFF;
}

const struct source regions_source = { .name = "regions", .metrics = metrics, .state = state };
