#include "pmda/history.h"

#include <math.h>

#define FALL_FACTOR 16
#define SPARE_VALUES 64
#define AGES_IN_INTERVAL 25 /* so that a rate is within 4% */

struct given {
    unsigned instance;
    union {
        struct {
            uint16_t falls; /* in a row, with no rise between */
            bool withheld;  /* the client has had no value since a gap */
        };
        float rate; /* as of last_at, for a fetch that names the metric twice; NaN if none */
    };
    uint64_t restarted_at;
    uint64_t last;
    union {
        uint64_t offset;  /* from the source's count to this client's */
        uint64_t last_at; /* for a rate; 0 while there is no last count */
    };
};

/* One metric's values, in the order of the first fetch, which later ones nearly always keep. */
struct metric_history {
    pmID metric;
    unsigned length, capacity;
    struct given *values;
    struct metric_history
        *follower;         /* in the last fetch; it saves a look-up, and its cache misses */
    GHashTable *positions; /* 1 more, by instance; NULL until the order has differed */
    unsigned next;
    bool is_new; /* this is its first fetch */
    uint64_t fetched_at, interval;
    uint64_t age, previous_age; /* of the values given in this fetch, and in the last */
};

struct history {
    struct history_room *room;
    bool is_inherited;
    bool has_offset;
    bool may_use_reserve;
    bool has_overflowed; /* it may have been given values that are not remembered */
    GHashTable *records;
    struct metric_history *current;
    uint64_t now, first_fetch;
};

static void record_free(void *data)
{
    struct metric_history *record = data;

    g_free(record->values);
    g_clear_pointer(&record->positions, g_hash_table_unref);
    g_free(record);
}

struct history *history_new(struct history_room *room, bool is_inherited)
{
    struct history *history = g_new(struct history, 1);

    *history = (struct history){ .room = room,
                                 .is_inherited = is_inherited,
                                 .records = g_hash_table_new_full(NULL, NULL, NULL, record_free) };
    return history;
}

void history_free(struct history *history)
{
    GHashTableIter iterator;
    void *record;

    if (!history)
        return;
    g_hash_table_iter_init(&iterator, history->records);
    while (g_hash_table_iter_next(&iterator, NULL, &record))
        history->room->values += ((struct metric_history *)record)->length;
    g_hash_table_unref(history->records);
    g_free(history);
}

void history_allow_reserve(struct history *history, bool is_allowed)
{
    history->may_use_reserve = is_allowed;
}

static bool has_room(const struct history *history)
{
    return history->room->values > (history->may_use_reserve ? 0 : history->room->reserve);
}

bool history_has_offset(const struct history *history)
{
    return history->has_offset;
}

void history_begin_fetch(struct history *history, uint64_t now)
{
    history->current = NULL;
    history->now = now;
    history->first_fetch = history->first_fetch ?: now;
}

/* Stacks and regions come and go, and a logger stays for a day. */
static void forget_departed(struct history_room *room, struct metric_history *record,
                            unsigned domain)
{
    unsigned kept = 0;

    if (record->length <= SPARE_VALUES || record->length <= 2 * domain_size(room->domains, domain))
        return;
    for (unsigned i = 0; i < record->length; i++)
        if (domain_has(room->domains, domain, record->values[i].instance))
            record->values[kept++] = record->values[i];
    room->values += record->length - kept;
    record->length = kept;
    g_clear_pointer(&record->positions, g_hash_table_unref);
}

static struct metric_history *turn_to(struct history *history, struct value_id id)
{
    struct metric_history *record = history->current ? history->current->follower : NULL;

    if (!record || record->metric != id.metric)
        record = g_hash_table_lookup(history->records, GUINT_TO_POINTER(id.metric));
    if (record) {
        __builtin_prefetch(record->follower);
        forget_departed(history->room, record, id.domain);
        record->is_new = false;
        record->next = 0;
        /* A fetch may name a metric twice. */
        if (record->fetched_at != history->now) {
            record->interval = history->now - record->fetched_at;
            record->fetched_at = history->now;
            record->previous_age = record->age;
            record->age = 0;
        }
    } else if (has_room(history)) {
        record = g_new(struct metric_history, 1);
        *record = (struct metric_history){
            .metric = id.metric, .is_new = true, .fetched_at = history->now, .interval = NEVER
        };
        g_hash_table_insert(history->records, GUINT_TO_POINTER(id.metric), record);
    }
    if (history->current)
        history->current->follower = record;
    return history->current = record;
}

static void note_position(const struct metric_history *record, unsigned position)
{
    g_hash_table_insert(record->positions, GUINT_TO_POINTER(record->values[position].instance),
                        GUINT_TO_POINTER(position + 1));
}

static struct given *find(struct metric_history *record, unsigned instance)
{
    if (record->next < record->length && record->values[record->next].instance == instance)
        return &record->values[record->next++];
    if (record->is_new)
        return NULL;
    if (!record->positions) {
        record->positions = g_hash_table_new(NULL, NULL);
        for (unsigned i = 0; i < record->length; i++)
            note_position(record, i);
    }
    record->next =
        GPOINTER_TO_UINT(g_hash_table_lookup(record->positions, GUINT_TO_POINTER(instance)));
    return record->next ? &record->values[record->next - 1] : NULL;
}

/* NULL if there is no room. */
static struct given *recall(struct history *history, struct value_id id, uint64_t restarted_at)
{
    struct metric_history *record = history->current && history->current->metric == id.metric
                                        ? history->current
                                        : turn_to(history, id);
    struct given *given = record ? find(record, id.instance) : NULL;

    if (given)
        return given;
    if (!record || !has_room(history)) {
        history->has_overflowed = true;
        return NULL;
    }

    /* Where what the client was given is not known, only the missing value can mark a gap. */
    const bool may_have_gap = (history->is_inherited && record->is_new) ||
                              (history->has_overflowed && restarted_at > history->first_fetch);
    const struct given first = {
        .instance = id.instance,
        .restarted_at = may_have_gap ? NEVER : restarted_at,
        .last = UINT64_MAX,
    };
    history->room->values--;
    if (record->length == record->capacity) {
        record->capacity = MAX(2, 2 * record->capacity);
        record->values = g_renew(struct given, record->values, record->capacity);
    }
    record->values[record->length++] = first;
    record->next = record->length;
    if (record->positions)
        note_position(record, record->next - 1);
    return &record->values[record->next - 1];
}

static bool takes_gap(struct given *given, uint64_t restarted_at)
{
    const bool has_gap = given->restarted_at != restarted_at;

    given->restarted_at = restarted_at;
    return has_gap;
}

/*
 * Nothing is taken off a count that is well below the client's last. Otherwise, the deeper the
 * fall, the fewer steps of a replay can miss it. But where gaps leave no time to rise, the falls
 * get shallower, or they would soon reach zero, from which there is none.
 */
static uint64_t offset_after_gap(const struct given *given, uint64_t count)
{
    const uint64_t kept = given->falls ? given->last - given->last / (given->falls + 1U)
                                       : given->last / FALL_FACTOR + 1;

    if (count <= given->last / 2)
        return 0;
    return count - MIN(count, given->last ? MIN(kept, given->last - 1) : 0);
}

bool history_give_count(struct history *history, struct value_id id, struct value *value)
{
    struct given *given = recall(history, id, value->restarted_at);
    const uint64_t count = value->atom.ull;

    if (!given)
        return value->restarted_at <= history->first_fetch &&
               !(history->is_inherited && history->now == history->first_fetch);

    /* A client's first value is given before its interval is known, and may prove too old. */
    struct metric_history *record = history->current;
    const uint64_t oldest = record->interval / AGES_IN_INTERVAL;
    if (takes_gap(given, value->restarted_at) || record->previous_age > oldest) {
        given->withheld = true;
        return false;
    }
    if (value->age > oldest)
        return false;
    record->age = value->age;
    if (given->withheld)
        given->offset = offset_after_gap(given, count);
    history->has_offset |= given->offset != 0;
    given->falls = given->withheld ? given->falls + 1 : 0;
    given->withheld = false;
    value->atom.ull = given->last = count - given->offset;
    return true;
}

/* Finds the last count of an instance that the client has not had under this number. */
static void find_start(struct metric_history *record, const struct value *value,
                       struct given *given)
{
    const uint64_t last_fetch = record->fetched_at - record->interval;
    const unsigned next = record->next;
    const struct given *former =
        value->former_instance ? find(record, value->former_instance) : NULL;

    record->next = next;
    if (former && former->restarted_at == value->restarted_at) {
        given->last = former->last;
        given->last_at = former->last_at;
    } else if (value->is_newborn && !record->is_new && value->restarted_at > last_fetch &&
               value->watched_since < last_fetch) {
        given->last = 0;
        given->last_at = last_fetch;
    }
}

bool history_give_rate(struct history *history, struct value_id id, struct value *value)
{
    struct given *given = recall(history, id, value->restarted_at);
    const uint64_t count = value->atom.ull;

    if (!given || value->age)
        return false;
    if (takes_gap(given, value->restarted_at))
        given->last_at = 0;
    if (given->last_at == history->now) {
        value->atom.d = given->rate;
        return !isnan(given->rate);
    }
    if (!given->last_at)
        find_start(history->current, value, given);
    value->atom.d = given->last_at ? (double)(count - given->last) * (double)value->rate_unit /
                                         (double)(history->now - given->last_at)
                                   : NAN;
    given->rate = (float)value->atom.d;
    given->last = count;
    given->last_at = history->now;
    return !isnan(given->rate);
}

bool history_has_gap(struct history *history, struct value_id id, uint64_t restarted_at)
{
    struct given *given = recall(history, id, restarted_at);

    return given && takes_gap(given, restarted_at);
}
