#include "profiler/privacy.h"

#include "symbols/paths.h"
#include "util/descriptors.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum way { WAY_OPEN, WAY_CLOSED, WAY_MISSING };

/* The kernel's paths hold no links, so one with a link has changed and proves nothing. */
static enum way way_to(int root, const char *path)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        g_autofree char *name = g_strndup(path, (size_t)MAX(slash - path, 1));
        autoclose const int directory = path_below(root, name, O_DIRECTORY | O_NOFOLLOW);
        struct stat info;

        if (directory < 0 || fstat(directory, &info) != 0)
            return WAY_MISSING;
        if (!(info.st_mode & S_IXOTH))
            return WAY_CLOSED;
    }
    return *path == '/' ? WAY_OPEN : WAY_MISSING;
}

bool privacy_is_public(const struct found *file, const char *path)
{
    autoclose const int own_root = open("/", O_PATH | O_CLOEXEC);
    g_autofree char *root_path = path_of(file->root);
    struct stat info;

    if (file->fd < 0 ? !file->seen_readable
                     : fstat(file->fd, &info) != 0 || !(info.st_mode & S_IROTH))
        return false;
    /* A chroot may itself lie in a private directory. */
    if (root_path && way_to(own_root, root_path) == WAY_CLOSED)
        return false;

    /* A path from /proc begins at our root, and one from a record at the process's. */
    enum way way = way_to(file->root, path);
    if (way == WAY_MISSING)
        way = way_to(own_root, path);
    /* From a container, that is the host's root, which only the process's own leads into. */
    if (way == WAY_MISSING && root_path && g_str_has_prefix(path, root_path))
        way = way_to(file->root, path + strlen(root_path));
    return way == WAY_OPEN;
}
