#include "sources/resctrl/groups.h"

#include "pmda/workload_labels.h"
#include "sources/numbers.h"
#include "util/each.h"
#include "util/escape.h"

#include <string.h>

static char *name_of(const char *path)
{
    g_auto(GStrv) folders = g_strsplit(path + 1, "/", -1);
    GString *name = g_string_new(*folders ? "" : "/");

    for (char **folder = folders; *folder; folder++)
        escape_append(g_string_append_c(name, '/'), *folder, strlen(*folder));
    return g_string_free(name, FALSE);
}

static struct resctrl_group *group_new(const struct resctrl_groups *groups, const char *path,
                                       uint64_t now)
{
    struct resctrl_group *group = g_new0(struct resctrl_group, 1);

    group->name = name_of(path);
    group->number = g_str_hash(group->name) & INT_MAX;
    while (domain_has(groups->domains, DOMAIN_RESCTRL, group->number))
        group->number = (group->number + 1) & INT_MAX;
    /* A client may remember an earlier group of that name. */
    for (enum figure figure = 0; figure < COUNTER_FIGURES; figure++)
        group->counters[figure].restarted_at = now;
    return group;
}

static void publish(struct domains *domains, const struct resctrl_group *group)
{
    const struct label level = { "level", NOWHERE,
                                 group->reading->control ? "monitor" : "control" };

    domain_remove(domains, DOMAIN_RESCTRL, group->number);
    domain_add(domains, DOMAIN_RESCTRL, group->number, group->name,
               group->owner
                   ? (const struct label[]){ level, WORKLOAD_LABEL_ROWS(group->owner), { 0 } }
                   : (const struct label[]){ level, { 0 } },
               group);
}

static bool has_member(const struct surveyed_group *group, uint64_t inode)
{
    for_each_item(const uint64_t, member, group->members)
        if (*member == inode)
            return true;
    return false;
}

/* A member that is removed or moved takes all its counts along. One that is made starts at zero. */
static bool keeps_members(const struct surveyed_group *before, const struct surveyed_group *after,
                          const struct survey *earlier)
{
    for_each_item(const uint64_t, member, before->members)
        if (!has_member(after, *member))
            return false;
    if (before->members->len == after->members->len)
        return true;
    for_each_pointer(const struct surveyed_group, other, earlier->groups)
        if (other->control != before && has_member(after, other->inode))
            return false;
    return true;
}

/* One cache's counter may have been reset even though the sum has risen. */
static bool has_counted_on(const struct surveyed_group *before, const struct surveyed_group *after,
                           enum figure figure)
{
    if (!before->is_whole[figure] || before->caches->len != after->caches->len)
        return false;
    for (unsigned i = 0; i < after->caches->len; i++) {
        const struct cache_reading *old = &g_array_index(before->caches, struct cache_reading, i);
        const struct cache_reading *new = &g_array_index(after->caches, struct cache_reading, i);

        if (new->id != old->id || new->figures[figure] < old->figures[figure])
            return false;
    }
    return true;
}

static void take_reading(const struct resctrl_groups *groups, struct resctrl_group *group,
                         struct surveyed_group *reading, uint64_t now)
{
    const struct surveyed_group *before = group->reading;
    const bool is_same =
        before && before->inode == reading->inode && keeps_members(before, reading, groups->survey);

    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        if (!reading->is_whole[figure])
            continue;
        group->values[figure] = surveyed_group_sum(reading, figure);
        if (figure >= COUNTER_FIGURES)
            continue;
        group->epochs[figure] += !is_same || !has_counted_on(before, reading, figure);
        group->values[figure] = splice_add(&group->counters[figure], group->epochs[figure],
                                           group->values[figure], now, groups->gaps);
    }
    group->reading = reading;
    if (reading->has_new_owner) {
        workload_free(group->owner);
        group->owner = g_steal_pointer(&reading->owner);
    }
    if (reading->has_new_owner || !before)
        publish(groups->domains, group);
}

static void drop_all(struct domains *domains, GHashTable *by_path)
{
    g_autoptr(GList) left = g_hash_table_get_values(by_path);

    for (const GList *link = left; link; link = link->next) {
        struct resctrl_group *group = link->data;

        domain_remove(domains, DOMAIN_RESCTRL, group->number);
        workload_free(group->owner);
        g_free(group->name);
        g_free(group);
    }
    g_hash_table_unref(by_path);
}

void resctrl_groups_follow(struct resctrl_groups *groups, struct survey *survey)
{
    GHashTable *by_path = survey ? g_hash_table_new(g_str_hash, g_str_equal) : NULL;

    for (unsigned i = 0; survey && i < survey->groups->len; i++) {
        struct surveyed_group *reading = survey->groups->pdata[i];
        void *group = NULL;

        if (!groups->by_path ||
            !g_hash_table_steal_extended(groups->by_path, reading->path, NULL, &group))
            group = group_new(groups, reading->path, survey->began);
        take_reading(groups, group, reading, survey->began);
        g_hash_table_insert(by_path, reading->path, group);
    }
    if (groups->by_path)
        drop_all(groups->domains, groups->by_path);
    survey_free(groups->survey);
    groups->by_path = by_path;
    groups->survey = survey;
}
