#include "accountant/naming.h"

#include "util/backoff.h"
#include "util/each.h"
#include "workloads/finder.h"

/* A round reads whole lists of containers, so many births share one. */
#define ROUND_SPACING (100 * MILLISECOND)
#define LONGEST_DELAY (600 * SECOND)

struct query {
    char *path;
    struct workload *workload;
    struct backoff backoff;
    uint64_t due;
    bool is_last;
};

/* While a round lasts, its thread has all of this to itself, and reads the query's workload. */
struct lookup {
    struct query *query;
    struct workload_names names;
    bool is_complete;
};

struct naming {
    struct loop *loop;
    struct tasks *tasks;
    struct journal *journal;
    bool reads_homes;
    GHashTable *queries; /* by path */
    GArray *round;       /* struct lookup; empty between rounds */
    uint64_t quiet_until;
    struct timer next;
};

static void query_free(void *data)
{
    struct query *query = data;

    workload_free(query->workload);
    g_free(query->path);
    g_free(query);
}

static void wake_by(struct naming *naming, uint64_t due)
{
    loop_set_timer(naming->loop, &naming->next,
                   MIN(naming->next.at, MAX(due, naming->quiet_until)));
}

static void look_up(void *data)
{
    const struct naming *naming = data;
    struct name_finder *finder = name_finder_new("/", naming->reads_homes);

    for_each_item(struct lookup, lookup, naming->round)
        lookup->is_complete = name_finder_find(finder, lookup->query->workload, &lookup->names);
    name_finder_free(finder);
}

static void end_round(void *data)
{
    struct naming *naming = data;

    for_each_item(const struct lookup, lookup, naming->round) {
        struct query *query = lookup->query;

        if (workload_take_names(query->workload, &lookup->names))
            journal_add(naming->journal,
                        (struct journal_entry){ ENTRY_NAMED, 0, &lookup->names,
                                                sizeof(lookup->names), query->path });
        query->due = backoff_next(&query->backoff);
        if (lookup->is_complete || query->is_last)
            g_hash_table_remove(naming->queries, query->path);
    }
    g_array_unref(naming->round);
    naming->round = g_array_new(FALSE, FALSE, sizeof(struct lookup));
    naming->quiet_until = clock_now() + ROUND_SPACING;
    if (g_hash_table_size(naming->queries))
        wake_by(naming, 0);
}

void naming_begin_round(struct naming *naming)
{
    const uint64_t now = clock_now();
    uint64_t next = NEVER;
    GHashTableIter iterator;
    void *item;

    if (naming->round->len)
        return;
    g_hash_table_iter_init(&iterator, naming->queries);
    while (g_hash_table_iter_next(&iterator, NULL, &item)) {
        struct query *query = item;

        if (query->due <= now)
            g_array_append_vals(naming->round, &(struct lookup){ query }, 1);
        else
            next = MIN(next, query->due);
    }
    if (naming->round->len)
        task_start(naming->tasks, look_up, end_round, naming);
    else
        wake_by(naming, next);
}

static void on_next(void *naming)
{
    naming_begin_round(naming);
}

struct naming *naming_new(struct loop *loop, struct tasks *tasks, struct journal *journal,
                          bool reads_homes)
{
    struct naming *naming = g_new(struct naming, 1);

    *naming = (struct naming){
        loop,
        tasks,
        journal,
        reads_homes,
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, query_free),
        g_array_new(FALSE, FALSE, sizeof(struct lookup)),
        .next = { on_next, naming, NEVER },
    };
    return naming;
}

void naming_ask(struct naming *naming, const char *path)
{
    struct query *query = g_hash_table_lookup(naming->queries, path);

    if (!query) {
        g_autoptr(workload_t) workload = workload_new(path);

        if (!workload_has_files(workload))
            return;
        query = g_new(struct query, 1);
        *query = (struct query){ g_strdup(path), g_steal_pointer(&workload) };
        g_hash_table_insert(naming->queries, query->path, query);
    }
    query->backoff = (struct backoff){ ROUND_SPACING, LONGEST_DELAY };
    query->due = 0;
    query->is_last = false;
    wake_by(naming, 0);
}

void naming_withdraw(struct naming *naming, const char *path)
{
    struct query *query = g_hash_table_lookup(naming->queries, path);

    if (!query)
        return;
    query->is_last = true;
    query->due = 0;
    wake_by(naming, 0);
}
