#include "workloads/store.h"

#include "symbols/paths.h"
#include "util/descriptors.h"
#include "util/files.h"
#include "workloads/workload.h"

#include <dirent.h>
#include <fcntl.h>

/* Podman lists a container in under 1 KiB. Parsed, a file can take 50 times its size. */
#define SYSTEM_FILE_LIMIT ((size_t)8 << 20)
#define USER_FILE_LIMIT ((size_t)512 << 10)
#define NAME_LIMIT 65536

struct store store_open(int root, const char *path, uid_t owner)
{
    return (struct store){ path_below(root, path, O_DIRECTORY), owner };
}

void store_close(const struct store *store)
{
    close_any(store->folder);
}

/* An O_PATH descriptor, which opens no device and waits for no FIFO. */
static int walk(int folder, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, "/", -1);
    int at = folder < 0 ? -1 : fcntl(folder, F_DUPFD_CLOEXEC, 0);

    for (char **step = steps; *step && at >= 0; step++) {
        autoclose const int above = at;

        at = openat(above, *step, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    }
    return at;
}

GString *store_text(const struct store *store, const char *path)
{
    const bool is_users = store->owner != NO_OWNER;
    autoclose const int fd = path_read(walk(store->folder, path));
    struct stat info;

    /* A user may have made a hard link to another's file. */
    if (fd < 0 || fstat(fd, &info) != 0 || (is_users && info.st_uid != store->owner))
        return NULL;
    return descriptor_read_bounded(fd, path, is_users ? USER_FILE_LIMIT : SYSTEM_FILE_LIMIT, NULL);
}

json_t *store_json(const struct store *store, const char *path)
{
    g_autoptr(GString) text = store_text(store, path);

    /* Elsewhere in the file there may be a NUL, or a limit of 2^64 - 1. */
    return text ? json_loadb(text->str, text->len, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL)
                : NULL;
}

GPtrArray *store_names(const struct store *store)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    const int fd =
        store->folder < 0 ? -1 : openat(store->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);

    if (!folder) {
        close_any(fd);
        return names;
    }
    for (const struct dirent *entry; names->len < NAME_LIMIT && (entry = readdir(folder));)
        if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
            g_ptr_array_add(names, g_strdup(entry->d_name));
    closedir(folder);
    return names;
}
