/* Self-sampling: each thread's ring buffers, and the profile of the process that they fill. */
#pragma once

#include "lib/journal.h"
#include "lib/modules.h"
#include "lib/setup.h"

#define SAMPLED_OUTSIDE 0U         /* of every region */
#define SAMPLED_WARM_UP UINT32_MAX /* such samples are dropped */

struct profile {
    struct journal *journal;
    GHashTable *sites;         /* a set of its struct site */
    unsigned recorded_modules; /* those that it has */
    struct modules modules;
    GRand *random;
    uint64_t lost[SAMPLED_LIMIT];
    uint64_t throttled[SAMPLED_LIMIT];
};

struct sampler;

/* These two are for the sampler's own thread, and need no lock. */
bool sampler_has_samples(const struct sampler *sampler);
void sampler_charge_to(struct sampler *sampler, uint32_t region);

/* The rest needs the lock, and all but the first and sampler_drain lend it meanwhile. */
void profile_init(struct profile *profile, struct journal *journal);

/* Samples the calling thread. `epoll` becomes ready whenever a drain is due. */
struct sampler *sampler_new(struct setup *setup, struct profile *profile, int epoll);

/* Moves samples to the profile, from any thread, within loader_hold. Accepts NULL. */
void sampler_drain(struct sampler *sampler);

/* The same for the calling thread's sampler, outside loader_hold. */
void sampler_drain_own(struct sampler *sampler);

/* Drains first. Accepts NULL. */
void sampler_free(struct sampler *sampler);
