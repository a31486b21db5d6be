#include "agent/agent.h"

static const struct metric metrics[] = { { 0 } };

static enum source_state state(void *self, GString *reason)
{
    (void)self;
    if (reason)
        g_string_append(reason, "not in this release");
    return SOURCE_OFF;
}

const struct source vmware_source = { .name = "vmware", .metrics = metrics, .state = state };
const struct source pseudo_source = { .name = "pseudo", .metrics = metrics, .state = state };
