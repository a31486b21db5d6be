#include "symbols/paths.h"

#include "util/descriptors.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

int path_below(int root, const char *path, int flags)
{
    const struct open_how how = { .flags = (unsigned)(O_PATH | O_CLOEXEC | flags),
                                  .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

    return root < 0 ? -1 : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

int path_read(int handle)
{
    char link[32];
    struct stat info;
    int fd = -1;

    snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
    /* Without O_NONBLOCK, the file's owner could hold us up with a lease. */
    if (handle >= 0 && fstat(handle, &info) == 0 && S_ISREG(info.st_mode))
        fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    close_any(handle);
    return fd;
}

char *path_of(int fd)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);

    return g_file_read_link(link, NULL);
}
