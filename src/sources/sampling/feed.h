/*
 * What has been sampled since each client last fetched hwperf.sample.profile. Each has a profile of
 * its own, so that one that fetches often cannot make a logger's records larger.
 */
#pragma once

#include "sources/sampling/protocol.h"

struct feed;

struct feed *feed_new(void);
void feed_free(struct feed *feed);

/* Takes in any update. */
void feed_hear(struct feed *feed, const struct update *update);

/*
 * The client's value, as in profiles/codec.h, which lasts until the next call; or NULL if it has
 * none, as at its first call. While sampling, all but the last `age` nanoseconds have been heard.
 */
const GString *feed_take(struct feed *feed, int client, bool is_sampling, uint64_t age);

/* Drops all that has not been fetched. Call it while no profiler runs. */
void feed_discard(struct feed *feed);

void feed_forget(struct feed *feed, int client);
