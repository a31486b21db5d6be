/* The [events] section, and its events and the presets' in a plan. */
#pragma once

#include "plan/plan.h"

#define EVENT_LIMIT 4096

struct configured_event {
    char *name;
    char *spec;
    unsigned line;
};

/* Its settings are a pointer to a GArray of those. */
extern const struct section events_section;

void events_plan(struct plan *plan, const void *settings, struct resolver *resolver);
