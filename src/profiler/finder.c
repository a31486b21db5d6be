#include "profiler/finder.h"

#include "profiler/changes.h"
#include "symbols/paths.h"
#include "util/descriptors.h"
#include "util/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <unistd.h>

#define STARTTIME_FIELD 20                /* of /proc/PID/stat, counting from after the name */
#define FILE_CLOCK_LAG (20 * MILLISECOND) /* files are stamped with the time of the last tick */

#define CHROOT_LIMIT 16

/* Those in which programs were last seen, the latest first. Descriptors would keep them mounted. */
static GQueue chroots = G_QUEUE_INIT;

static struct stamp stamp_of(const struct stat *info)
{
    return (struct stamp){ info->st_dev, info->st_ino, (uint64_t)info->st_size,
                           nanoseconds_of(info->st_mtim), nanoseconds_of(info->st_ctim) };
}

static int open_in_proc(uint32_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, name);

    return open(path, O_PATH | O_CLOEXEC);
}

/* A time in the future comes from another clock, and proves nothing. */
static bool is_since(struct timespec file_time, uint64_t moment)
{
    const uint64_t elapsed = clock_now() - moment;

    return clock_read(CLOCK_REALTIME) - nanoseconds_of(file_time) < elapsed;
}

/* Whoever has any other file mapped could read it too. */
static bool is_execute_only(const struct stat *info)
{
    return (info->st_mode & (S_IRGRP | S_IXGRP)) == S_IXGRP ||
           (info->st_mode & (S_IROTH | S_IXOTH)) == S_IXOTH;
}

static bool is_on_device(int fd, const struct stat *info, uint64_t device)
{
    struct statfs system;

    /*
     * These two show stat a device of their own making. A path and an inode's number can be staged
     * in a user's own mounts, so they are no ground for reading a private file.
     */
    return info->st_dev == device || (info->st_mode & S_IROTH && fstatfs(fd, &system) == 0 &&
                                      ((uint32_t)system.f_type == BTRFS_SUPER_MAGIC ||
                                       system.f_type == OVERLAYFS_SUPER_MAGIC));
}

static bool has_generation(int fd, uint64_t generation)
{
    union {
        long room;
        uint32_t number;
    } found = { 0 };

    return !generation || generation & GENERATION_IS_NAMESPACE ||
           ioctl(fd, FS_IOC_GETVERSION, &found) != 0 || !found.number || found.number == generation;
}

/*
 * Takes over `handle`. An inode's number is reused, and its contents can be overwritten, so it must
 * be unchanged since it was mapped. One that the process still holds may have been deleted.
 */
static bool accept_file(struct found *found, int handle, const struct mapped_file *file,
                        bool is_held)
{
    struct stat info;
    const bool is_same = handle >= 0 && fstat(handle, &info) == 0 && info.st_ino == file->inode &&
                         (is_held || is_on_device(handle, &info, file->device));

    /* What has taken a deleted file's place may have its number too. */
    found->seen_readable |= is_same && S_ISREG(info.st_mode) && info.st_mode & S_IROTH;
    if (!is_same || is_execute_only(&info) ||
        (is_since(info.st_ctim, file->mapped_at) &&
         (!is_held || is_since(info.st_mtim, file->mapped_at)))) {
        close_any(handle);
        return false;
    }
    found->stamp = stamp_of(&info);
    found->fd = path_read(handle);
    if (found->fd >= 0 && !is_held && !has_generation(found->fd, file->generation)) {
        close(found->fd);
        found->fd = -1;
    }
    return found->fd >= 0;
}

static void remember_chroot(int root)
{
    g_autofree char *path = path_of(root);

    if (!path || g_str_equal(path, "/"))
        return;

    GList *known = g_queue_find_custom(&chroots, path, (GCompareFunc)strcmp);
    if (known || chroots.length == CHROOT_LIMIT) {
        known = known ?: chroots.tail;
        g_free(known->data);
        g_queue_delete_link(&chroots, known);
    }
    g_queue_push_head(&chroots, g_steal_pointer(&path));
}

/* The kernel tells a path as the process saw it, and its parent may be outside its chroot. */
static void search_chroots(struct found *found, const struct broker_request *request)
{
    for (const GList *link = chroots.head; link && found->fd < 0; link = link->next) {
        int root = path_below(found->root, link->data, O_DIRECTORY);

        if (accept_file(found, path_below(root, request->path, 0), &request->file, false)) {
            close(found->root);
            found->root = root;
        } else {
            close_any(root);
        }
    }
}

struct found finder_mapped_file(const struct broker_request *request)
{
    const struct mapped_file *file = &request->file;
    g_autofree char *mapping =
        g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, file->start, file->end);
    /* Once a process has gone, its parent is the best way into its container. */
    const uint32_t viewers[] = { request->pid, request->parent, (uint32_t)getpid() };
    struct found found = { .fd = -1, .root = -1 };

    if (accept_file(&found, open_in_proc(request->pid, mapping), file, true) ||
        accept_file(&found, open_in_proc(request->pid, "exe"), file, true))
        found.root = open_in_proc(request->pid, "root");
    for (size_t i = 0; found.fd < 0 && i < G_N_ELEMENTS(viewers); i++) {
        close_any(found.root);
        found.root = open_in_proc(viewers[i], "root");
        accept_file(&found, path_below(found.root, request->path, 0), file, false);
    }
    search_chroots(&found, request);
    if (found.fd >= 0)
        remember_chroot(found.root);
    return found;
}

/* How long the process has run; 0 if it has gone. */
static uint64_t age_of(uint32_t pid)
{
    g_autofree char *text = file_text("/proc/%u/stat", pid);
    const char *after_name = text ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(after_name ?: "", " ", STARTTIME_FIELD + 2);
    uint64_t ticks = 0;

    if (g_strv_length(fields) <= STARTTIME_FIELD || !number_parse(fields[STARTTIME_FIELD], &ticks))
        return 0;
    return clock_read(CLOCK_BOOTTIME) - ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

/* Anyone can put a file in /tmp, or a hard link there to one that they may not read. */
static bool is_own_map(const struct stat *info, const char *status)
{
    g_auto(GStrv) users = status_words(status, "Uid");
    g_autofree char *owner = g_strdup_printf("%u", info->st_uid);

    /* The real user, because a set-user-ID program's /tmp is its caller's to fill. */
    if (g_strcmp0(users[0], owner) == 0)
        return true;
    /* A server may open its map before it gives up root. */
    return info->st_uid == 0 && info->st_nlink == 1 && info->st_mode & S_IROTH;
}

struct found finder_jit_map(const struct broker_request *request)
{
    g_autofree char *status = file_text("/proc/%u/status", request->pid);
    g_auto(GStrv) numbers = status_words(status ?: "", "NStgid");
    const unsigned depth = g_strv_length(numbers);
    g_autofree char *path = depth ? g_strdup_printf(JIT_MAP_PREFIX "%s.map", numbers[depth - 1])
                                  : g_strdup_printf(JIT_MAP_PREFIX "%u.map", request->pid);
    struct found found = { .fd = -1, .root = open_in_proc(request->pid, "root") };
    const int handle = path_below(found.root, path, O_NOFOLLOW);
    const uint64_t since_alive = clock_now() - request->alive_at;
    const uint64_t now = clock_read(CLOCK_REALTIME);
    const uint64_t age = age_of(request->pid);
    struct stat info;

    /* The number may have passed to a newer process, and the file may be an older one's. */
    if (status && handle >= 0 && fstat(handle, &info) == 0 && is_own_map(&info, status) &&
        age >= since_alive && nanoseconds_of(info.st_mtim) + age + FILE_CLOCK_LAG >= now) {
        found.stamp = stamp_of(&info);
        found.fd = path_read(handle);
    } else {
        close_any(handle);
    }
    return found;
}

void found_close(struct found found)
{
    close_any(found.fd);
    close_any(found.root);
}
