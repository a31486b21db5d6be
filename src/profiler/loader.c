#include "profiler/loader.h"

#include "symbols/outline.h"
#include "symbols/paths.h"
#include "symbols/symbols.h"
#include "util/child.h"
#include "util/deadline.h"
#include "util/descriptors.h"
#include "util/files.h"
#include "util/message.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define MEMORY_ALLOWANCE (4 * TABLE_SIZE_LIMIT)

enum { FD_TABLE, FD_OUTLINE, FD_FILE, FD_ROOT, FD_DIRECTORY, FD_COUNT };

bool write_bytes(int fd, GBytes *bytes)
{
    size_t size = 0;
    const void *data = g_bytes_get_data(bytes, &size);

    return write(fd, data, size) == (ssize_t)size;
}

void limit_memory(void)
{
    g_autofree char *pages = file_text("/proc/self/statm");
    const rlim_t limit =
        g_ascii_strtoull(pages ?: "", NULL, 10) * (rlim_t)getpagesize() + MEMORY_ALLOWANCE;

    setrlimit(RLIMIT_AS, &(struct rlimit){ limit, limit });
}

static void load(int socket, void *data)
{
    const struct loading *loading = data;
    int fds[MESSAGE_FD_LIMIT] = { [FD_ROOT] = -1, [FD_DIRECTORY] = -1 };
    unsigned count = 0;
    char token = 0;

    limit_memory();
    if (!message_receive(socket, &token, sizeof(token), fds, &count) || count <= FD_FILE)
        return;

    const struct debug_places places = { fds[FD_ROOT], fds[FD_DIRECTORY], loading->path };
    const struct table *table =
        loading->may_name ? symbols_read(fds[FD_FILE], &places, NULL, NULL) : NULL;
    g_autoptr(GBytes) outline = outline_read(fds[FD_FILE], table, loading->wants_rules);
    if ((!table || write_bytes(fds[FD_TABLE], table_bytes(table))) &&
        write_bytes(fds[FD_OUTLINE], outline))
        message_send(socket, &token, sizeof(token), NULL, 0);
}

/*
 * With it, the loader can read a public debug file below a private home. The path may lead anywhere
 * by now, so the directory must hold the file itself.
 */
static int open_directory_of(const struct found *file, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *parent = g_path_get_dirname(path);
    const int directory = path_below(file->root, parent, O_DIRECTORY);
    struct stat info;

    if (fstatat(directory, name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
        info.st_dev == file->stamp.device && info.st_ino == file->stamp.inode)
        return directory;
    close_any(directory);
    return -1;
}

bool loader_run(const struct found *file, const struct loading *loading)
{
    autoclose const int directory = open_directory_of(file, loading->path);
    const int fds[FD_COUNT] = { loading->table, loading->outline, file->fd, file->root, directory };
    unsigned count = FD_ROOT;
    struct child child;
    char token = 0;

    while (count < FD_COUNT && fds[count] >= 0)
        count++;

    const bool done = child_start(&child, "hwperf-symbols", load, (void *)loading, NULL) &&
                      message_send(child.socket, &token, sizeof(token), fds, count) &&
                      readable_by(child.socket, clock_now() + LOAD_PATIENCE) &&
                      message_receive(child.socket, &token, sizeof(token), NULL, NULL);
    child_stop(&child);

    return done;
}
