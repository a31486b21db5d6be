#include "sources/sampling/feed.h"

#include "profiles/codec.h"
#include "util/clock.h"
#include "util/each.h"

#include <string.h>

/* A chunk is sealed at this size, so that encoding one holds up no fetch. */
#define CHUNK_NODES 32768
#define CHUNK_BYTES ((size_t)16 << 20) /* of the stacks that added nodes */
#define CHUNK_TALLIES 131072
#define WAITING_LIMIT 4 /* chunks of one subscriber. Further samples count as lost */
/* A PCP value holds 16 MiB. A client that lets this much pile up misses what follows. */
#define VALUE_LIMIT ((size_t)8 << 20)
/* A subscriber has stopped fetching once it has been quiet for both of these. */
#define QUIET_TIME (300 * SECOND)
#define QUIET_INTERVALS 3

struct chunk {
    struct profile *profile;  /* or NULL */
    struct profile_span span; /* `from` is 0 until sampling is known to be on */
    size_t bytes, tallies;
};

struct subscriber {
    int client;
    bool is_favoured;
    uint64_t fetched_at, longest_interval;
    GString *sealed;
    GQueue waiting; /* chunks that are full, and not yet encoded into `sealed` */
    struct chunk open;
};

struct feed {
    GPtrArray *subscribers; /* the oldest first */
    const char *event;      /* interned, since waiting chunks may outlast it */
    uint64_t heard_at;
    GString *value;
};

static uint64_t milliseconds_ago(uint64_t age)
{
    return (clock_read(CLOCK_REALTIME) - age) / MILLISECOND;
}

static void chunk_free(void *data)
{
    profile_free(((struct chunk *)data)->profile);
    g_free(data);
}

static void drop_chunks(struct subscriber *subscriber)
{
    g_string_truncate(subscriber->sealed, 0);
    g_queue_clear_full(&subscriber->waiting, chunk_free);
    profile_free(subscriber->open.profile);
    subscriber->open = (struct chunk){ 0 };
}

static void subscriber_free(void *data)
{
    struct subscriber *subscriber = data;

    drop_chunks(subscriber);
    g_string_free(subscriber->sealed, TRUE);
    g_free(subscriber);
}

struct feed *feed_new(void)
{
    return g_memdup2(&(struct feed){ g_ptr_array_new_with_free_func(subscriber_free),
                                     .value = g_string_new(NULL) },
                     sizeof(struct feed));
}

void feed_free(struct feed *feed)
{
    g_ptr_array_unref(feed->subscribers);
    g_string_free(feed->value, TRUE);
    g_free(feed);
}

/* The next chunk begins at `next`. */
static void seal(const struct feed *feed, struct subscriber *subscriber, uint64_t until,
                 uint64_t next)
{
    subscriber->open.span.event = feed->event;
    subscriber->open.span.until = MAX(until, subscriber->open.span.from);
    g_queue_push_tail(&subscriber->waiting, g_memdup2(&subscriber->open, sizeof(struct chunk)));
    subscriber->open = (struct chunk){ .span.from = next };
}

static void encode_oldest(struct subscriber *subscriber)
{
    struct chunk *chunk = g_queue_pop_head(&subscriber->waiting);

    chunk->profile = chunk->profile ?: profile_new();
    if (chunk->span.from && subscriber->sealed->len < VALUE_LIMIT)
        profile_encode(chunk->profile, &chunk->span, subscriber->sealed);
    chunk_free(chunk);
}

/* In the order in which they keep their places, in case encoding cannot keep up. */
static struct subscriber *next_to_encode(const struct feed *feed)
{
    struct subscriber *next = NULL;

    for_each_pointer(struct subscriber, subscriber, feed->subscribers)
        if (subscriber->waiting.length &&
            (!next || (subscriber->is_favoured && !next->is_favoured)))
            next = subscriber;
    return next;
}

bool feed_has_work(const struct feed *feed)
{
    return next_to_encode(feed) != NULL;
}

void feed_work(struct feed *feed)
{
    struct subscriber *subscriber = next_to_encode(feed);

    if (subscriber)
        encode_oldest(subscriber);
}

static void add_tally(const struct feed *feed, struct subscriber *subscriber,
                      const struct update *update)
{
    const bool has_stack = *update->texts[TEXT_STACK];
    g_autofree char *flat =
        has_stack ? NULL
                  : g_strjoin(",", update->texts[TEXT_COMMAND], update->texts[TEXT_FUNCTION], NULL);
    const char *stack = flat ?: update->texts[TEXT_STACK];

    subscriber->open.profile = subscriber->open.profile ?: profile_new();
    subscriber->open.span.from = subscriber->open.span.from ?: feed->heard_at;

    const unsigned before = g_hash_table_size(subscriber->open.profile->nodes);
    profile_node_add(profile_stack(subscriber->open.profile, update->texts[TEXT_WORKLOAD], stack),
                     (struct profile_tick){ update->tally.second, update->tally.samples },
                     update->tally.weight);
    subscriber->open.bytes +=
        g_hash_table_size(subscriber->open.profile->nodes) > before ? strlen(stack) : 0;
    if (before >= CHUNK_NODES || subscriber->open.bytes >= CHUNK_BYTES ||
        ++subscriber->open.tallies >= CHUNK_TALLIES)
        seal(feed, subscriber, feed->heard_at, feed->heard_at);
}

void feed_hear(struct feed *feed, const struct update *update)
{
    if (update->kind == UPDATE_TALLY)
        feed->heard_at = milliseconds_ago(0);
    for_each_pointer(struct subscriber, subscriber, feed->subscribers) {
        if (update->kind == UPDATE_TALLY && subscriber->waiting.length >= WAITING_LIMIT)
            subscriber->open.span.lost += update->tally.samples;
        else if (update->kind == UPDATE_TALLY && subscriber->sealed->len < VALUE_LIMIT)
            add_tally(feed, subscriber, update);
        else if (update->kind == UPDATE_LOSSES)
            subscriber->open.span.lost += update->losses.lost;
        else if (update->kind == UPDATE_STARTED || (update->kind == UPDATE_GAP && feed->event))
            seal(feed, subscriber, feed->heard_at, milliseconds_ago(0));
    }
    if (update->kind == UPDATE_STARTED)
        feed->event = g_intern_string(update->texts[TEXT_EVENT]);
}

static struct subscriber *find(const struct feed *feed, int client)
{
    for_each_pointer(struct subscriber, subscriber, feed->subscribers)
        if (subscriber->client == client)
            return subscriber;
    return NULL;
}

static bool has_expired(const struct subscriber *subscriber, uint64_t now)
{
    return now - subscriber->fetched_at >
           MAX(QUIET_TIME, QUIET_INTERVALS * subscriber->longest_interval);
}

/* None expires until its place is needed, since a logger's interval may be of any length. */
static bool make_room(struct feed *feed, struct feed_request request)
{
    struct subscriber *newest = NULL;

    if (feed->subscribers->len < FEED_SUBSCRIBER_LIMIT)
        return true;
    for_each_pointer(struct subscriber, subscriber, feed->subscribers) {
        if ((request.is_favoured || !subscriber->is_favoured) &&
            has_expired(subscriber, request.now))
            return g_ptr_array_remove(feed->subscribers, subscriber);
        newest = subscriber->is_favoured ? newest : subscriber;
    }
    return request.is_favoured && g_ptr_array_remove(feed->subscribers, newest);
}

const GString *feed_take(struct feed *feed, struct feed_request request)
{
    const uint64_t next = request.is_sampling && feed->event ? milliseconds_ago(request.age) : 0;
    struct subscriber *subscriber = find(feed, request.client);

    if (!subscriber) {
        if (make_room(feed, request)) {
            const struct subscriber fresh = { request.client, request.is_favoured, request.now,
                                              .sealed = g_string_new(NULL),
                                              .open.span.from = next };

            g_ptr_array_add(feed->subscribers, g_memdup2(&fresh, sizeof(fresh)));
        }
        return NULL;
    }
    subscriber->longest_interval =
        MAX(subscriber->longest_interval, request.now - subscriber->fetched_at);
    subscriber->fetched_at = request.now;
    seal(feed, subscriber, next ?: feed->heard_at, next);
    while (subscriber->waiting.length)
        encode_oldest(subscriber);
    g_string_free(feed->value, TRUE);
    feed->value = subscriber->sealed;
    subscriber->sealed = g_string_new(NULL);
    return feed->value->len ? feed->value : NULL;
}

void feed_discard(struct feed *feed)
{
    for_each_pointer(struct subscriber, subscriber, feed->subscribers)
        drop_chunks(subscriber);
}

void feed_forget(struct feed *feed, int client)
{
    g_ptr_array_remove(feed->subscribers, find(feed, client));
}
