#include "sources/resctrl/survey.h"

#include "util/clock.h"
#include "util/each.h"
#include "util/files.h"

#include <string.h>

#define CACHE_PREFIX "mon_L3_"

static const char *const files[FIGURE_COUNT] = {
    [FIGURE_TOTAL] = "mbm_total_bytes",
    [FIGURE_LOCAL] = "mbm_local_bytes",
    [FIGURE_OCCUPANCY] = "llc_occupancy",
};

static void group_free(void *data)
{
    struct surveyed_group *group = data;

    g_free(group->path);
    g_array_unref(group->members);
    g_array_unref(group->caches);
    workload_free(group->owner);
    g_free(group);
}

/* A cache's own files already add up its sub-NUMA clusters. */
static void read_cache(struct surveyed_group *group, const char *folder)
{
    guint64 id;

    if (!g_str_has_prefix(folder, CACHE_PREFIX) ||
        !g_ascii_string_to_unsigned(folder + strlen(CACHE_PREFIX), 10, 0, UINT_MAX, &id, NULL))
        return;

    struct cache_reading cache = { (unsigned)id };
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        g_autofree char *text =
            file_text(RESCTRL_PATH "%s/mon_data/%s/%s", group->path, folder, files[figure]);

        if (text && number_parse(text, &cache.figures[figure]))
            continue;
        cache.figures[figure] = UNKNOWN;
        group->is_whole[figure] = false;
        group->was_refused |= text != NULL;
    }
    g_array_append_val(group->caches, cache);
}

/* NULL if that is no group, or one that is not monitored, as a pseudo-locked one is not. */
static struct surveyed_group *read_group(struct survey *survey, const char *path)
{
    g_autofree char *folder = g_strconcat(RESCTRL_PATH, path, NULL);
    g_autoptr(GPtrArray) caches = directory_names("%s/mon_data", folder);
    struct stat info;

    if (!caches->len || stat(folder, &info) != 0)
        return NULL;

    struct surveyed_group *group = g_new(struct surveyed_group, 1);
    *group = (struct surveyed_group){
        .path = g_strdup(path),
        .inode = info.st_ino,
        .members = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .caches = g_array_new(FALSE, FALSE, sizeof(struct cache_reading)),
    };
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        group->is_whole[figure] = true;
    for_each_pointer(const char, cache, caches)
        read_cache(group, cache);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        group->is_whole[figure] &= group->caches->len > 0;
    g_ptr_array_add(survey->groups, group);
    return group;
}

/*
 * The kernel adds a control group's members to it, and silently leaves out those that it cannot
 * read. They are listed before it is read, and read after it, so none leaves that sum unseen.
 */
static void read_control_group(struct survey *survey, const char *path)
{
    g_autoptr(GPtrArray) names = directory_names(RESCTRL_PATH "%s/mon_groups", path);
    struct surveyed_group *control = read_group(survey, path);

    if (!control)
        return;
    for_each_pointer(const char, name, names) {
        g_autofree char *member_path = g_build_filename(path, "mon_groups", name, NULL);
        struct surveyed_group *member = read_group(survey, member_path);

        for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
            control->is_whole[figure] &= member && member->is_whole[figure];
        if (member) {
            member->control = control;
            g_array_append_val(control->members, member->inode);
        }
    }
}

struct survey *survey_take(struct owners *owners)
{
    struct survey *survey = g_new(struct survey, 1);

    *survey = (struct survey){ g_ptr_array_new_with_free_func(group_free), clock_now() };

    g_autoptr(GPtrArray) names = directory_names(RESCTRL_PATH);
    read_control_group(survey, "/");
    for_each_pointer(const char, name, names) {
        g_autofree char *path = g_strconcat("/", name, NULL);

        read_control_group(survey, path);
    }
    survey->length = clock_now() - survey->began;

    owners_begin_round(owners);
    for_each_pointer(struct surveyed_group, group, survey->groups) {
        g_autofree char *folder = g_strconcat(RESCTRL_PATH, group->path, NULL);

        /* The default group has every task that is in no other. */
        if (!g_str_equal(group->path, "/"))
            group->has_new_owner = owners_find(owners, folder, group->inode, &group->owner);
    }
    owners_end_round(owners);
    return survey;
}

void survey_free(struct survey *survey)
{
    if (survey)
        g_ptr_array_unref(survey->groups);
    g_free(survey);
}

uint64_t surveyed_group_sum(const struct surveyed_group *group, enum figure figure)
{
    uint64_t sum = 0;

    for_each_item(const struct cache_reading, cache, group->caches)
        sum += cache->figures[figure];
    return sum;
}
