/* What to sample on one machine: the [sampling] section, resolved and tried. */
#pragma once

#include "plan/plan.h"
#include "sources/numbers.h"
#include "sources/sampling/settings.h"

#define LENT_SAMPLING "sampling"

struct sampling_plan {
    GArray *encodings;      /* struct encoding; NULL unless the part is SOURCE_WORKING */
    GArray *companions;     /* likewise; NULL without a companion */
    char event[LINE_LIMIT]; /* the SPEC that is really sampled */
    bool uses_hardware;     /* so a pause stops it */
    bool tells_cgroups;     /* of version 2 */
    struct sampling_options options;
};

static inline const struct sampling_plan *sampling_of(const struct plan *plan)
{
    static const struct sampling_plan none;

    return plan->parts[SOURCE_SAMPLING].details ?: &none;
}

/* `data` is a struct sampling_settings. */
void sampling_plan(struct plan *plan, const void *data, struct resolver *resolver);
