#include "sources/cgroups/hierarchy.h"

#include <dirent.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define TOP_INODE 1
#define PATH_LIMIT 1023 /* the kernel tells of no longer one when it is made */

char *hierarchy_find(const char *root, GError **error)
{
    g_autofree char *list = g_strconcat(root, "/proc/mounts", NULL);
    FILE *mounts = setmntent(list, "re");
    char *found = NULL;
    bool has_part = false;
    struct stat top;

    for (const struct mntent *mount; !found && mounts && (mount = getmntent(mounts));) {
        if (!g_str_equal(mount->mnt_type, "cgroup2"))
            continue;
        if (*root || (stat(mount->mnt_dir, &top) == 0 && top.st_ino == TOP_INODE))
            found = g_strdup(mount->mnt_dir);
        else
            has_part = true;
    }
    if (mounts)
        endmntent(mounts);
    if (found)
        return found;
    if (has_part)
        return fail_with(NULL, error, ERROR_FAILED,
                         "only a container's own cgroups are mounted; start it with "
                         "--cgroupns=host");
    return fail_with(NULL, error, ERROR_UNSUPPORTED,
                     "cgroup v2 is not mounted; boot with systemd.unified_cgroup_hierarchy=1");
}

void hierarchy_walk(const char *mount, void (*visit)(void *data, uint64_t id, const char *path),
                    void *data)
{
    GQueue unread = G_QUEUE_INIT;

    for (char *parent = g_strdup(""); parent; g_free(parent), parent = g_queue_pop_head(&unread)) {
        g_autofree char *folder = g_strconcat(mount, parent, NULL);
        DIR *children = opendir(folder);

        for (const struct dirent *child; children && (child = readdir(children));) {
            if (child->d_type != DT_DIR || g_str_equal(child->d_name, ".") ||
                g_str_equal(child->d_name, "..") ||
                strlen(parent) + 1 + strlen(child->d_name) >= PATH_LIMIT)
                continue;
            g_queue_push_tail(&unread, g_strconcat(parent, "/", child->d_name, NULL));
            visit(data, child->d_ino, g_queue_peek_tail(&unread));
        }
        if (children)
            closedir(children);
    }
}

void *hierarchy_ancestor(GHashTable *by_path, const char *path)
{
    g_autofree char *rest = g_strdup(path);
    void *found = NULL;

    for (char *slash; !found && (slash = strrchr(rest, '/')) && slash != rest;) {
        *slash = '\0';
        found = g_hash_table_lookup(by_path, rest);
    }
    return found;
}
