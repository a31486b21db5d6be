#include "accountant/naming.h"

#include "util/backoff.h"
#include "util/each.h"
#include "workloads/finder.h"

/* A round reads whole lists of containers, so many births share one. */
#define ROUND_SPACING (100 * MILLISECOND)
#define LONGEST_DELAY (600 * SECOND)
/* Beyond this many queries, as when a round hangs, a cgroup that has gone gets no last look. */
#define BACKLOG_LIMIT 2000

struct query {
    char *path;
    struct workload *workload;
    struct backoff backoff;
    uint64_t due;
    bool is_last, is_in_round;
};

/* While a round lasts, its thread has all of this to itself, and reads the query's workload. */
struct lookup {
    struct query *query;
    struct workload_names names;
    bool is_complete;
};

/* Queries whose rounds follow one another. */
struct lane {
    struct loop *loop;
    struct tasks *tasks;
    struct journal *journal;
    bool reads_homes;
    GHashTable *queries; /* by path */
    GArray *round;       /* struct lookup; empty between rounds */
    uint64_t quiet_until;
    struct timer next;
};

/* A home may be on a server that hangs, which must not hold up the system's names. */
enum { LANE_SYSTEM, LANE_HOMES, LANE_COUNT };

struct naming {
    struct lane lanes[LANE_COUNT];
};

static void query_free(void *data)
{
    struct query *query = data;

    workload_free(query->workload);
    g_free(query->path);
    g_free(query);
}

static void wake_by(struct lane *lane, uint64_t due)
{
    loop_set_timer(lane->loop, &lane->next, MIN(lane->next.at, MAX(due, lane->quiet_until)));
}

static void look_up(void *data)
{
    const struct lane *lane = data;
    struct name_finder *finder = name_finder_new("/", lane->reads_homes);

    for_each_item(struct lookup, lookup, lane->round)
        lookup->is_complete = name_finder_find(finder, lookup->query->workload, &lookup->names);
    name_finder_free(finder);
}

static void end_round(void *data)
{
    struct lane *lane = data;

    for_each_item(const struct lookup, lookup, lane->round) {
        struct query *query = lookup->query;

        if (workload_take_names(query->workload, &lookup->names))
            journal_add(lane->journal,
                        (struct journal_entry){ ENTRY_NAMED, 0, &lookup->names,
                                                sizeof(lookup->names), query->path });
        query->is_in_round = false;
        query->due = backoff_next(&query->backoff);
        if (lookup->is_complete || query->is_last)
            g_hash_table_remove(lane->queries, query->path);
    }
    g_array_unref(lane->round);
    lane->round = g_array_new(FALSE, FALSE, sizeof(struct lookup));
    lane->quiet_until = clock_now() + ROUND_SPACING;
    if (g_hash_table_size(lane->queries))
        wake_by(lane, 0);
}

static void begin_round(struct lane *lane)
{
    const uint64_t now = clock_now();
    uint64_t next = NEVER;
    GHashTableIter iterator;
    void *item;

    if (lane->round->len)
        return;
    g_hash_table_iter_init(&iterator, lane->queries);
    while (g_hash_table_iter_next(&iterator, NULL, &item)) {
        struct query *query = item;

        query->is_in_round = query->due <= now;
        if (query->is_in_round)
            g_array_append_vals(lane->round, &(struct lookup){ query }, 1);
        else
            next = MIN(next, query->due);
    }
    if (lane->round->len)
        task_start(lane->tasks, look_up, end_round, lane);
    else
        wake_by(lane, next);
}

static void on_next(void *lane)
{
    begin_round(lane);
}

struct naming *naming_new(struct loop *loop, struct tasks *tasks, struct journal *journal,
                          bool reads_homes)
{
    struct naming *naming = g_new(struct naming, 1);

    for (struct lane *lane = naming->lanes; lane < naming->lanes + LANE_COUNT; lane++)
        *lane = (struct lane){
            loop,
            tasks,
            journal,
            reads_homes,
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, query_free),
            g_array_new(FALSE, FALSE, sizeof(struct lookup)),
            .next = { on_next, lane, NEVER },
        };
    return naming;
}

void naming_begin_round(struct naming *naming)
{
    for (unsigned i = 0; i < LANE_COUNT; i++)
        begin_round(&naming->lanes[i]);
}

static struct lane *lane_for(struct naming *naming, const struct workload *workload)
{
    return &naming->lanes[workload_is_a_users(workload) ? LANE_HOMES : LANE_SYSTEM];
}

void naming_ask(struct naming *naming, const char *path)
{
    g_autoptr(workload_t) workload = workload_new(path);
    struct lane *lane = lane_for(naming, workload);
    struct query *query = g_hash_table_lookup(lane->queries, path);

    if (!workload_has_files(workload))
        return;
    if (!query) {
        query = g_new(struct query, 1);
        *query = (struct query){ g_strdup(path), g_steal_pointer(&workload) };
        g_hash_table_insert(lane->queries, query->path, query);
    }
    query->backoff = (struct backoff){ ROUND_SPACING, LONGEST_DELAY };
    query->due = 0;
    query->is_last = false;
    wake_by(lane, 0);
}

void naming_withdraw(struct naming *naming, const char *path)
{
    g_autoptr(workload_t) workload = workload_new(path);
    struct lane *lane = lane_for(naming, workload);
    struct query *query = g_hash_table_lookup(lane->queries, path);

    if (!query)
        return;
    if (!query->is_in_round && g_hash_table_size(lane->queries) > BACKLOG_LIMIT) {
        g_hash_table_remove(lane->queries, path);
        return;
    }
    query->is_last = true;
    query->due = 0;
    wake_by(lane, 0);
}
