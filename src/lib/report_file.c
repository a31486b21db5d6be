#include "lib/report_file.h"

#include "lib/host.h"
#include "util/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Without O_NONBLOCK, a FIFO that nobody reads would hang the host. */
#define FLAGS (O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)
#define MODE 0666
#define NAMES_TO_TRY 1000

/* The host's descriptor that `path` names, or -1. */
static int descriptor_named(const char *path)
{
    static const char directory[] = "/dev/fd/";
    uint64_t number = 0;

    if (g_str_has_prefix(path, directory) && number_parse(path + strlen(directory), &number))
        return (int)MIN(number, INT_MAX);
    return g_str_equal(path, "/dev/stdout")   ? STDOUT_FILENO
           : g_str_equal(path, "/dev/stderr") ? STDERR_FILENO
                                              : -1;
}

/* Such a name may stand for a file that the host is writing too. */
static bool is_stream(const char *path)
{
    struct stat info;

    return descriptor_named(path) >= 0 || g_str_has_prefix(path, "/proc/") ||
           (stat(path, &info) == 0 && (S_ISCHR(info.st_mode) || S_ISFIFO(info.st_mode)));
}

static void append_rank(GString *name)
{
    /* Slurm also gives a batch script a rank, but no step. */
    const char *const variables[] = { "OMPI_COMM_WORLD_RANK",
                                      "PMIX_RANK",
                                      "PMI_RANK",
                                      "PALS_RANKID",
                                      secure_getenv("SLURM_STEP_ID") ? "SLURM_PROCID" : NULL,
                                      NULL };
    uint64_t rank = 0;

    for (const char *const *variable = variables; *variable; variable++) {
        if (number_parse(secure_getenv(*variable) ?: "", &rank)) {
            g_string_append_printf(name, ".rank%" G_GUINT64_FORMAT, rank);
            return;
        }
    }
}

static bool is_later(struct timespec one, struct timespec other)
{
    return one.tv_sec != other.tv_sec ? one.tv_sec > other.tv_sec : one.tv_nsec > other.tv_nsec;
}

/* Fails with EEXIST if a running process has it, or one has written it since we were loaded. */
static int claim(const char *path, int flags, const struct origin *origin)
{
    const int fd = descriptor_keep(open(path, FLAGS | flags, MODE));
    struct stat info;

    if (fd < 0)
        return -1;
    if ((flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && fstat(fd, &info) == 0 &&
        !(info.st_size && is_later(info.st_mtim, origin->loaded)) && ftruncate(fd, 0) == 0)
        return fd;
    descriptor_close(fd);
    errno = EEXIST;
    return -1;
}

bool report_file_claim(struct report_file *file, const char *path, const struct origin *origin,
                       GError **error)
{
    const char *suffix = g_str_has_suffix(path, ".gz") ? ".gz" : "";
    g_autoptr(GString) name = g_string_new_len(path, (gssize)(strlen(path) - strlen(suffix)));

    *file = (struct report_file){ is_stream(path) ? g_strdup(path) : NULL, -1 };
    if (file->path)
        return true;
    append_rank(name);

    const size_t stem = name->len;
    for (unsigned try = origin->forked; try < NAMES_TO_TRY; try++) {
        g_string_truncate(name, stem);
        if (try > 0)
            g_string_append_printf(name, ".%d", getpid());
        if (try > 1)
            g_string_append_printf(name, "-%u", try);
        file->fd = claim(g_string_append(name, suffix)->str, try ? O_EXCL : 0, origin);
        if (file->fd >= 0 || errno != EEXIST)
            break;
    }
    if (file->fd < 0)
        return fail(error, ERROR_INVALID, "cannot write %s: %s", name->str, g_strerror(errno));
    file->path = g_strdup(name->str);
    return true;
}

int report_file_create(const char *path)
{
    /* Opened anew it would have its own offset, and the host's output would overwrite ours. */
    if (descriptor_named(path) >= 0)
        return fcntl(descriptor_named(path), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    const int fd = open(path, FLAGS | (is_stream(path) ? O_APPEND : O_TRUNC), MODE);

    if (fd >= 0)
        fcntl(fd, F_SETFL, O_APPEND);
    return fd;
}

int report_file_open(const struct report_file *file)
{
    /* The descriptor still serves a host that has given up its privileges since. */
    return descriptor_is_ours(file->fd) && ftruncate(file->fd, 0) == 0
               ? fcntl(file->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
               : report_file_create(file->path);
}
