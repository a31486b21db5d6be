#include "accountant/roster.h"

#include "sources/cgroups/hierarchy.h"
#include "util/each.h"

/* For a CPU that looked a slot up just before it was taken back, and for a dying task's last run.
 */
#define GRACE (20 * MILLISECOND)
#define WALK_SPACING SECOND
#define USER_SHARES 10 /* of the limit; each user has one */

/* A user's members. Any user can make cgroups, and must not crowd out the system's. */
struct quota {
    unsigned used;  /* by those that have a slot or are in roster.waiting */
    GQueue surplus; /* the others */
};

/* A workload that exists. It is an instance if it has a slot. */
struct member {
    uint64_t id;
    char *path;
    unsigned slot;
    unsigned position;   /* of the slot in roster.served */
    unsigned seen_in;    /* the latest walk */
    GList wait;          /* in roster.waiting, or in its quota's surplus */
    struct quota *quota; /* NULL for the system's */
    bool is_surplus;
};

/* A slot that has been taken back, and may still gain counts. */
struct leaver {
    unsigned slot;
    char *path; /* NULL if not known */
    bool is_instance;
    uint64_t due;
};

struct roster {
    struct roster_tools tools;
    GHashTable *members;   /* by id */
    GHashTable *instances; /* the slot of each path that has been told of and has not gone */
    GArray *served;        /* unsigned: the members' slots */
    GPtrArray *holders;    /* the struct member of each of those */
    GQueue waiting;
    GHashTable *quotas; /* by user */
    GQueue leavers;
    unsigned walks;
    uint64_t walked_at;
    struct row *counts;
    struct watch news;
    struct timer tidy, walk;
};

static void tell(const struct roster *roster, enum entry_kind kind, unsigned slot, const char *path)
{
    journal_add(roster->tools.journal, (struct journal_entry){ kind, slot, .text = path });
}

static void tell_counts(const struct roster *roster, unsigned slot, unsigned as_slot)
{
    table_take(roster->tools.table, slot, roster->counts);
    journal_add(roster->tools.journal,
                (struct journal_entry){ ENTRY_COUNTED, as_slot, roster->counts,
                                        ROW_SIZE(roster->tools.column_count) });
}

static void tell_any_counts(const struct roster *roster, unsigned slot, unsigned as_slot)
{
    if (table_has_counts(roster->tools.table, slot))
        tell_counts(roster, slot, as_slot);
}

static void tell_leavers_counts(const struct roster *roster, const struct leaver *leaver)
{
    if (!table_has_counts(roster->tools.table, leaver->slot))
        return;

    const void *heir = leaver->is_instance || !leaver->path
                           ? NULL
                           : hierarchy_ancestor(roster->instances, leaver->path);
    G_STATIC_ASSERT(ROOT_SLOT == 0);
    tell_counts(roster, leaver->slot, leaver->is_instance ? leaver->slot : GPOINTER_TO_UINT(heir));
}

static void take_back(struct roster *roster, uint64_t id, unsigned slot, const char *path,
                      bool is_instance)
{
    const struct leaver leaver = { slot, g_strdup(path), is_instance, clock_now() + GRACE };

    table_unassign(roster->tools.table, id);
    g_queue_push_tail(&roster->leavers, g_memdup2(&leaver, sizeof(leaver)));
    loop_set_timer(roster->tools.loop, &roster->tidy, MIN(roster->tidy.at, leaver.due));
}

static void serve(struct roster *roster, struct member *member, unsigned slot, enum entry_kind how)
{
    member->slot = slot;
    member->position = roster->served->len;
    g_array_append_val(roster->served, slot);
    g_ptr_array_add(roster->holders, member);
    g_hash_table_insert(roster->instances, g_strdup(member->path), GUINT_TO_POINTER(slot));
    tell(roster, how, slot, member->path);
    if (roster->tools.naming)
        naming_ask(roster->tools.naming, member->path);
}

static bool has_room(const struct roster *roster)
{
    return roster->served->len < roster->tools.settings->limit;
}

static void admit_waiting(struct roster *roster)
{
    while (roster->waiting.head && has_room(roster)) {
        struct member *member = roster->waiting.head->data;
        const unsigned slot = table_assign(roster->tools.table, member->id);

        if (slot == ROOT_SLOT)
            return;
        g_queue_unlink(&roster->waiting, &member->wait);
        serve(roster, member, slot, ENTRY_ADOPTED);
    }
}

static struct quota *quota_for(const struct roster *roster, const struct workload *workload)
{
    void *user = GUINT_TO_POINTER(workload->owner);

    if (!workload_is_a_users(workload) || workload->kind == WORKLOAD_USER)
        return NULL;
    if (!g_hash_table_contains(roster->quotas, user))
        g_hash_table_insert(roster->quotas, user, g_new0(struct quota, 1));
    return g_hash_table_lookup(roster->quotas, user);
}

static void queue_up(struct roster *roster, struct member *member)
{
    struct quota *quota = member->quota;

    member->is_surplus = quota && quota->used * USER_SHARES >= roster->tools.settings->limit;
    if (quota && !member->is_surplus)
        quota->used++;
    g_queue_push_tail_link(member->is_surplus ? &quota->surplus : &roster->waiting, &member->wait);
}

static void pass_on(struct roster *roster, struct quota *quota)
{
    quota->used--;
    if (quota->surplus.head)
        queue_up(roster, g_queue_pop_head_link(&quota->surplus)->data);
}

/* NULL unless the settings choose it. A new member is waiting. */
static struct member *enrol(struct roster *roster, uint64_t id, const char *path)
{
    struct member *member = g_hash_table_lookup(roster->members, &id);

    if (!member && path) {
        g_autoptr(workload_t) workload = workload_new(path);

        if (!cgroup_settings_choose(roster->tools.settings, workload))
            return NULL;
        member = g_new(struct member, 1);
        *member = (struct member){ id, g_strdup(path), ROOT_SLOT, .wait = { member },
                                   .quota = quota_for(roster, workload) };
        g_hash_table_insert(roster->members, &member->id, member);
        queue_up(roster, member);
    }
    if (member)
        member->seen_in = roster->walks;
    return member;
}

static void on_made(void *data, uint64_t id, unsigned slot, const char *path)
{
    struct roster *roster = data;
    struct member *member = enrol(roster, id, path);

    if (member && member->slot != ROOT_SLOT) {
        /* A walk was quicker, so the program could not use its own. */
        if (slot != ROOT_SLOT)
            table_release(roster->tools.table, slot);
    } else if (member && !member->is_surplus && slot != ROOT_SLOT && has_room(roster)) {
        g_queue_unlink(&roster->waiting, &member->wait);
        serve(roster, member, slot, ENTRY_BORN);
    } else {
        if (slot != ROOT_SLOT)
            take_back(roster, id, slot, path, false);
        if (member)
            tell(roster, ENTRY_FOLDED, 0, path);
    }
}

static void on_removed(void *data, uint64_t id)
{
    struct roster *roster = data;
    struct member *member = g_hash_table_lookup(roster->members, &id);

    if (!member)
        return;
    if (member->is_surplus) {
        g_queue_unlink(&member->quota->surplus, &member->wait);
    } else if (member->slot == ROOT_SLOT) {
        g_queue_unlink(&roster->waiting, &member->wait);
    } else {
        ((struct member *)roster->holders->pdata[roster->holders->len - 1])->position =
            member->position;
        g_array_remove_index_fast(roster->served, member->position);
        g_ptr_array_remove_index_fast(roster->holders, member->position);
        take_back(roster, id, member->slot, member->path, true);
    }
    if (member->quota && !member->is_surplus)
        pass_on(roster, member->quota);
    g_hash_table_remove(roster->members, &id);
}

static void read_news(void *data)
{
    struct roster *roster = data;

    if (!table_read_news(roster->tools.table, &(struct table_calls){ on_made, on_removed, roster }))
        loop_set_timer(roster->tools.loop, &roster->walk, roster->walked_at + WALK_SPACING);
    admit_waiting(roster);
}

static void on_found(void *roster, uint64_t id, const char *path)
{
    enrol(roster, id, path);
}

/* For the cgroups that are older than the program, and those whose news has been lost. */
static void walk(void *data)
{
    struct roster *roster = data;

    roster->walks++;
    hierarchy_walk(roster->tools.mount, on_found, roster);

    g_autoptr(GList) members = g_hash_table_get_values(roster->members);
    for (const GList *link = members; link; link = link->next) {
        const struct member *member = link->data;

        if (member->seen_in != roster->walks)
            on_removed(roster, member->id);
    }
    roster->walked_at = clock_now();
    read_news(roster);
}

static void leaver_free(void *leaver)
{
    g_free(((struct leaver *)leaver)->path);
    g_free(leaver);
}

static void retire(struct roster *roster, const struct leaver *leaver)
{
    tell_leavers_counts(roster, leaver);
    table_release(roster->tools.table, leaver->slot);
    if (!leaver->is_instance)
        return;
    tell(roster, ENTRY_GONE, leaver->slot, NULL);
    if (GPOINTER_TO_UINT(g_hash_table_lookup(roster->instances, leaver->path)) != leaver->slot)
        return;
    g_hash_table_remove(roster->instances, leaver->path);
    if (roster->tools.naming)
        naming_withdraw(roster->tools.naming, leaver->path);
}

/* In order, so that a cgroup's counts reach its parent before that goes too. */
static void tidy(void *data)
{
    struct roster *roster = data;
    const uint64_t now = clock_now();

    for (struct leaver *first; (first = g_queue_peek_head(&roster->leavers));) {
        if (first->due > now || !table_vacate(roster->tools.table, first->slot)) {
            loop_set_timer(roster->tools.loop, &roster->tidy, now + GRACE);
            break;
        }
        retire(roster, first);
        leaver_free(g_queue_pop_head(&roster->leavers));
    }
    admit_waiting(roster);
}

static void member_free(void *member)
{
    g_free(((struct member *)member)->path);
    g_free(member);
}

struct roster *roster_new(const struct roster_tools *tools)
{
    struct roster *roster = g_new(struct roster, 1);

    *roster = (struct roster){
        .tools = *tools,
        .members = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, member_free),
        .instances = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .quotas = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .served = g_array_new(FALSE, FALSE, sizeof(unsigned)),
        .holders = g_ptr_array_new(),
        .counts = g_malloc(ROW_SIZE(tools->column_count)),
        .news = { table_news_descriptor(tools->table), read_news, roster },
        .tidy = { tidy, roster, NEVER },
        .walk = { walk, roster, NEVER },
    };
    loop_watch(tools->loop, &roster->news);
    walk(roster);
    return roster;
}

void roster_report(struct roster *roster, bool idle_too)
{
    table_flush(roster->tools.table, idle_too);
    read_news(roster);
    tell_any_counts(roster, ROOT_SLOT, ROOT_SLOT);
    for_each_item(const unsigned, slot, roster->served)
        tell_any_counts(roster, *slot, *slot);
    for (const GList *link = roster->leavers.head; link; link = link->next)
        tell_leavers_counts(roster, link->data);
    for (unsigned cpu = 0; idle_too && cpu < table_cpu_count(roster->tools.table); cpu++)
        tell_any_counts(roster, IDLE_SLOT + cpu, IDLE_SLOT);
}

unsigned roster_waiting(const struct roster *roster)
{
    return g_hash_table_size(roster->members) - roster->served->len;
}
