#include "sources/sampling/feed.h"

#include "profiles/codec.h"
#include "util/clock.h"
#include "util/each.h"

#include <string.h>

/* A chunk is sealed at this size, so that encoding one holds up no fetch. */
#define CHUNK_NODES 32768
#define CHUNK_BYTES ((size_t)16 << 20) /* of the stacks that added nodes */
#define CHUNK_TALLIES 131072
/* A PCP value holds 16 MiB. A client that lets this much pile up misses what follows. */
#define VALUE_LIMIT ((size_t)8 << 20)
#define SUBSCRIBER_LIMIT 16

struct subscriber {
    int client;
    GString *sealed;
    struct profile *open;     /* or NULL */
    struct profile_span span; /* of that; `from` is 0 until sampling is known to be on */
    size_t bytes, tallies;
};

struct feed {
    GPtrArray *subscribers; /* the oldest first */
    char *event;
    uint64_t heard_at;
    GString *value;
};

static uint64_t milliseconds_ago(uint64_t age)
{
    return (clock_read(CLOCK_REALTIME) - age) / MILLISECOND;
}

static void subscriber_free(void *data)
{
    struct subscriber *subscriber = data;

    g_string_free(subscriber->sealed, TRUE);
    profile_free(subscriber->open);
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
    g_free(feed->event);
    g_free(feed);
}

/* The next chunk begins at `next`. */
static void seal(const struct feed *feed, struct subscriber *subscriber, uint64_t until,
                 uint64_t next)
{
    g_autoptr(profile_t) profile = subscriber->open ?: profile_new();

    subscriber->span.event = feed->event;
    subscriber->span.until = MAX(until, subscriber->span.from);
    if (subscriber->span.from && subscriber->sealed->len < VALUE_LIMIT)
        profile_encode(profile, &subscriber->span, subscriber->sealed);
    *subscriber = (struct subscriber){ subscriber->client, subscriber->sealed, .span.from = next };
}

static void add_tally(const struct feed *feed, struct subscriber *subscriber,
                      const struct update *update)
{
    const bool has_stack = *update->texts[TEXT_STACK];
    g_autofree char *flat =
        has_stack ? NULL
                  : g_strjoin(",", update->texts[TEXT_COMMAND], update->texts[TEXT_FUNCTION], NULL);
    const char *stack = flat ?: update->texts[TEXT_STACK];

    subscriber->open = subscriber->open ?: profile_new();
    subscriber->span.from = subscriber->span.from ?: feed->heard_at;

    const unsigned before = g_hash_table_size(subscriber->open->nodes);
    profile_node_add(profile_stack(subscriber->open, update->texts[TEXT_WORKLOAD], stack),
                     (struct profile_tick){ update->tally.second, update->tally.samples },
                     update->tally.weight);
    subscriber->bytes += g_hash_table_size(subscriber->open->nodes) > before ? strlen(stack) : 0;
    if (before >= CHUNK_NODES || subscriber->bytes >= CHUNK_BYTES ||
        ++subscriber->tallies >= CHUNK_TALLIES)
        seal(feed, subscriber, feed->heard_at, feed->heard_at);
}

void feed_hear(struct feed *feed, const struct update *update)
{
    if (update->kind == UPDATE_TALLY)
        feed->heard_at = milliseconds_ago(0);
    for_each_pointer(struct subscriber, subscriber, feed->subscribers) {
        if (update->kind == UPDATE_TALLY && subscriber->sealed->len < VALUE_LIMIT)
            add_tally(feed, subscriber, update);
        else if (update->kind == UPDATE_LOSSES)
            subscriber->span.lost += update->losses.lost;
        else if (update->kind == UPDATE_STARTED || (update->kind == UPDATE_GAP && feed->event))
            seal(feed, subscriber, feed->heard_at, milliseconds_ago(0));
    }
    if (update->kind == UPDATE_STARTED) {
        g_free(feed->event);
        feed->event = g_strdup(update->texts[TEXT_EVENT]);
    }
}

static struct subscriber *find(const struct feed *feed, int client)
{
    for_each_pointer(struct subscriber, subscriber, feed->subscribers)
        if (subscriber->client == client)
            return subscriber;
    return NULL;
}

const GString *feed_take(struct feed *feed, int client, bool is_sampling, uint64_t age)
{
    const uint64_t next = is_sampling && feed->event ? milliseconds_ago(age) : 0;
    struct subscriber *subscriber = find(feed, client);

    if (!subscriber) {
        /* The newest gives way, since loggers are among the oldest. */
        if (feed->subscribers->len == SUBSCRIBER_LIMIT)
            g_ptr_array_remove_index(feed->subscribers, SUBSCRIBER_LIMIT - 1);
        g_ptr_array_add(
            feed->subscribers,
            g_memdup2(&(struct subscriber){ client, g_string_new(NULL), .span.from = next },
                      sizeof(struct subscriber)));
        return NULL;
    }
    seal(feed, subscriber, next ?: feed->heard_at, next);
    g_string_free(feed->value, TRUE);
    feed->value = subscriber->sealed;
    subscriber->sealed = g_string_new(NULL);
    return feed->value->len ? feed->value : NULL;
}

void feed_discard(struct feed *feed)
{
    for_each_pointer(struct subscriber, subscriber, feed->subscribers) {
        profile_free(subscriber->open);
        *subscriber =
            (struct subscriber){ subscriber->client, g_string_truncate(subscriber->sealed, 0) };
    }
}

void feed_forget(struct feed *feed, int client)
{
    g_ptr_array_remove(feed->subscribers, find(feed, client));
}
