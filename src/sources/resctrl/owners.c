#include "sources/resctrl/owners.h"

#include "util/backoff.h"
#include "util/files.h"
#include "workloads/finder.h"

#include <string.h>

#define SAMPLED_TASKS 64
#define SECOND_LOOKS_TIME (5 * MILLISECOND) /* in one round */

struct schedule {
    uint64_t inode;
    uint64_t due;
    struct backoff backoff;
};

struct owners {
    GHashTable *schedules, *previous; /* struct schedule, by inode */
    struct name_finder *finder;       /* these last for one round */
    uint64_t spent;
};

static GHashTable *schedules_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
}

struct owners *owners_new(void)
{
    struct owners *owners = g_new0(struct owners, 1);

    owners->schedules = schedules_new();
    return owners;
}

void owners_free(struct owners *owners)
{
    if (owners)
        g_hash_table_unref(owners->schedules);
    g_free(owners);
}

void owners_begin_round(struct owners *owners)
{
    owners->previous = owners->schedules;
    owners->schedules = schedules_new();
    owners->finder = name_finder_new("/", false);
    owners->spent = 0;
}

void owners_end_round(struct owners *owners)
{
    g_clear_pointer(&owners->previous, g_hash_table_unref);
    g_clear_pointer(&owners->finder, name_finder_free);
}

/* In the unified hierarchy, which comes last, with a slash at its end. NULL if it has exited. */
static char *cgroup_of(const char *task)
{
    uint64_t id;
    g_autofree char *text =
        number_parse(task, &id) ? file_text("/proc/%" G_GUINT64_FORMAT "/cgroup", id) : NULL;
    const char *line = text ? (strrchr(text, '\n') ?: text) : "";

    line += *line == '\n';
    return g_str_has_prefix(line, "0::/") ? g_strconcat(line + strlen("0::"), "/", NULL) : NULL;
}

/* The deepest cgroup that has all of a sample of the tasks, or NULL. */
static char *common_cgroup(const char *folder)
{
    g_autofree char *text = file_text("%s/tasks", folder);
    g_auto(GStrv) tasks = g_strsplit(text ?: "", "\n", -1);
    const size_t count = g_strv_length(tasks), samples = MIN(count, SAMPLED_TASKS);
    char *common = NULL;

    for (size_t i = 0; i < samples; i++) {
        g_autofree char *path = cgroup_of(tasks[i ? i * (count - 1) / (samples - 1) : 0]);
        size_t shared = 0;

        if (!path)
            continue;
        if (!common)
            common = g_strdup(path);
        for (size_t at = 0; common[at] && common[at] == path[at]; at++)
            if (common[at] == '/')
                shared = at + 1;
        common[shared] = '\0';
    }
    return common;
}

static struct workload *look(struct name_finder *finder, const char *folder)
{
    g_autofree char *cpus = file_text("%s/cpus_list", folder);
    /* A group that owns CPUs also counts whatever else runs on them. */
    g_autofree char *path = cpus && *cpus ? NULL : common_cgroup(folder);

    for (char *slash; path && (slash = strrchr(path, '/'));) {
        *slash = '\0';

        g_autoptr(workload_t) workload = workload_new(path);
        struct workload_names names;

        if (workload->is_default && workload->kind != WORKLOAD_ROOT) {
            name_finder_find(finder, workload, &names);
            workload_take_names(workload, &names);
            return g_steal_pointer(&workload);
        }
    }
    return NULL;
}

bool owners_find(struct owners *owners, const char *folder, uint64_t inode, struct workload **owner)
{
    const uint64_t now = clock_now();
    struct schedule *schedule = g_hash_table_lookup(owners->previous, &inode);
    const bool is_new = !schedule;

    g_hash_table_steal(owners->previous, &inode);
    if (is_new) {
        schedule = g_new(struct schedule, 1);
        *schedule = (struct schedule){ inode, .backoff = { SECOND / 2, 300 * SECOND } };
    }
    g_hash_table_replace(owners->schedules, &schedule->inode, schedule);
    /* A first look cannot wait, since pmlogger records the labels that an instance begins with. */
    if (!is_new && (now < schedule->due || owners->spent > SECOND_LOOKS_TIME))
        return false;
    *owner = look(owners->finder, folder);
    schedule->due = backoff_next(&schedule->backoff);
    if (!is_new)
        owners->spent += clock_now() - now;
    return true;
}
