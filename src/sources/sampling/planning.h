/* What to sample on one machine: the [sampling] section, resolved and tried. */
#pragma once

#include "perf/resolver.h"
#include "sources/sampling/settings.h"
#include "util/status.h"

struct plan;

struct sampling_plan {
    enum source_state state; /* SOURCE_WORKING if nothing is known against it */
    char *reason;            /* what is sampled, or why nothing is; NULL in a placeholder */
    char *event;             /* the SPEC that is really sampled */
    GArray *encodings;       /* struct encoding; NULL unless working */
    GArray *companions;      /* likewise; NULL without a companion */
    bool uses_hardware;      /* so a pause stops it */
    struct sampling_options options;
};

/* Fills plan->sampling. */
void sampling_plan_make(struct plan *plan, const struct sampling_config *config,
                        struct resolver *resolver);
