/* How many memory channels of each package hold a DIMM, and how fast they run. */
#pragma once

#include "sources/bandwidth/part.h"
#include "sources/bandwidth/smbios.h"

struct population {
    uint32_t rate;      /* megatransfers a second */
    GArray *channels;   /* unsigned, for each package in order */
    const char *origin; /* what told the channels */
};

/*
 * Fails, saying what is in doubt, unless the rate and every package's channels are certain. The
 * caller frees `channels`.
 */
bool population_find(const struct plan *plan, const struct smbios *smbios,
                     struct population *population, GError **error);
