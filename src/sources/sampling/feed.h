/*
 * What has been sampled since each client last fetched hwperf.sample.profile. Each has a profile of
 * its own, so that one that fetches often cannot make a logger's records larger.
 */
#pragma once

#include "sources/sampling/protocol.h"

#define FEED_SUBSCRIBER_LIMIT 16

struct feed;

struct feed_request {
    int client;
    bool is_favoured; /* it may take the place of one that is not, and never gives way to one */
    uint64_t now;     /* by clock_now */
    bool is_sampling;
    uint64_t age; /* while sampling, all but the last so many nanoseconds have been heard */
};

struct feed *feed_new(void);
void feed_free(struct feed *feed);

/* Takes in any update. It encodes nothing, but may leave work. */
void feed_hear(struct feed *feed, const struct update *update);

/* Each call of feed_work encodes at most one chunk, so that fetches can be served in between. */
bool feed_has_work(const struct feed *feed);
void feed_work(struct feed *feed);

/*
 * The client's value, as in profiles/codec.h, which lasts until the next call; or NULL if it has
 * none, as at its first call. While all places are taken, every call of a newcomer is a first.
 */
const GString *feed_take(struct feed *feed, struct feed_request request);

/* Drops all that has not been fetched. Call it while no profiler runs. */
void feed_discard(struct feed *feed);

void feed_forget(struct feed *feed, int client);
