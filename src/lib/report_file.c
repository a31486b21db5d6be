#include "lib/report_file.h"

#include "lib/host.h"
#include "lib/report_name.h"
#include "util/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

/* Without O_NONBLOCK, a FIFO that nobody reads would hang the host. */
#define FLAGS (O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)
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

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

bool report_file_is_at(const struct report_file *file, const char *path)
{
    struct stat info;

    return file->fd >= 0 && stat(path, &info) == 0 && is_same_file(&info, &file->identity);
}

/* Adds the time at which it was last written to its name. */
static bool move_aside(const char *path, const char *suffix, struct timespec written)
{
    struct tm date = { 0 };
    char time[32] = "";

    (void)strftime(time, sizeof(time), "%Y%m%dT%H%M%S", gmtime_r(&written.tv_sec, &date) ?: &date);
    for (long tries = 0; tries < NAMES_TO_TRY; tries++) {
        g_autofree char *name =
            g_strdup_printf("%.*s.%s.%06ld%s", (int)(strlen(path) - strlen(suffix)), path, time,
                            written.tv_nsec / 1000 + tries, suffix);

        if (lstat(name, &(struct stat){ 0 }) != 0)
            return rename(path, name) == 0;
    }
    return false;
}

enum outcome { CLAIMED, MOVED_ASIDE, IN_USE, REFUSED };

/* After REFUSED, errno says why. */
static enum outcome try_to_claim(struct report_file *file, const char *path, const char *suffix)
{
    const int made = open(path, FLAGS | O_RDWR | O_EXCL, MODE);
    enum outcome outcome = IN_USE;

    if (made < 0 && errno != EEXIST)
        return REFUSED;
    file->fd = descriptor_keep(made >= 0 ? made : open(path, FLAGS | O_RDWR, MODE));
    if (file->fd < 0)
        return errno == EMFILE ? REFUSED : IN_USE;

    /* Some cluster file systems have no locks. A process whose file is renamed carries on in it. */
    const bool is_locked = flock(file->fd, LOCK_EX | LOCK_NB) == 0;
    if ((is_locked || errno != EWOULDBLOCK) && fstat(file->fd, &file->identity) == 0 &&
        S_ISREG(file->identity.st_mode) && report_file_is_at(file, path)) {
        if (!file->identity.st_size && (is_locked || made >= 0))
            return CLAIMED;
        if (file->identity.st_size && move_aside(path, suffix, file->identity.st_mtim))
            outcome = MOVED_ASIDE;
    }
    descriptor_close(file->fd);
    file->fd = -1;
    return outcome;
}

bool report_file_claim(struct report_file *file, const char *pattern, const struct run *run,
                       bool forked, GError **error)
{
    g_free(file->path);
    descriptor_close(file->fd);
    *file = (struct report_file){ .is_stream = is_stream(pattern), .fd = -1 };
    if (file->is_stream)
        return (file->path = g_strdup(pattern));

    const struct report_name name = report_name_expand(pattern, run);
    g_autofree char *stem = name.stem;
    g_autoptr(GString) path = g_string_new(NULL);
    enum outcome outcome = IN_USE;
    for (unsigned try = forked && !name.has_pid; outcome != REFUSED && try < NAMES_TO_TRY; try++) {
        g_string_assign(path, stem);
        if (try > 0)
            g_string_append_printf(path, ".%d", getpid());
        if (try > 1)
            g_string_append_printf(path, "-%u", try);
        outcome = try_to_claim(file, g_string_append(path, name.suffix)->str, name.suffix);
        if (outcome == MOVED_ASIDE)
            outcome = try_to_claim(file, path->str, name.suffix);
        if (outcome == CLAIMED)
            return (file->path = g_strdup(path->str));
    }
    return fail(error, ERROR_INVALID, "cannot write %s: %s", path->str,
                g_strerror(outcome == REFUSED ? errno : EEXIST));
}

bool report_file_exists(const struct report_file *file)
{
    struct stat info;

    if (descriptor_is_ours(file->fd))
        return fstat(file->fd, &info) == 0 && info.st_nlink;
    return file->is_stream || report_file_is_at(file, file->path);
}

struct report_file report_file_draft(const struct report_file *file)
{
    struct report_file draft = { .fd = -1 };
    struct stat info;

    /* A new file would lose a link to the old one, or its owner. */
    if (file->is_stream || lstat(file->path, &info) != 0 || !is_same_file(&info, &file->identity) ||
        info.st_nlink != 1 || info.st_uid != geteuid())
        return draft;

    g_autofree char *directory = g_path_get_dirname(file->path);
    draft.path = g_build_filename(directory, ".hwperf-XXXXXX", NULL);

    const int made = mkostemp(draft.path, O_CLOEXEC);
    if (made < 0)
        g_clear_pointer(&draft.path, g_free);
    draft.fd = descriptor_keep(made);
    if (draft.fd < 0 || fchmod(draft.fd, info.st_mode & MODE) != 0 ||
        fstat(draft.fd, &draft.identity) != 0)
        report_file_discard(&draft);
    else
        flock(draft.fd, LOCK_EX | LOCK_NB);
    return draft;
}

bool report_file_commit(struct report_file *file, struct report_file *draft)
{
    if (rename(draft->path, file->path) != 0) {
        report_file_discard(draft);
        return false;
    }
    descriptor_close(file->fd);
    file->fd = draft->fd;
    file->identity = draft->identity;
    g_free(draft->path);
    return true;
}

void report_file_discard(struct report_file *draft)
{
    if (draft->path && !draft->is_stream)
        unlink(draft->path);
    descriptor_close(draft->fd);
    g_free(draft->path);
    *draft = (struct report_file){ .fd = -1 };
}

int report_file_create(const char *path)
{
    /* Opened anew it would have its own offset, and the host's output would overwrite ours. */
    if (descriptor_named(path) >= 0)
        return fcntl(descriptor_named(path), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    const int fd = open(path, FLAGS | O_WRONLY, MODE);
    if (fd < 0)
        return -1;
    fcntl(fd, F_SETFL, O_APPEND);
    if (is_stream(path))
        return fd;

    /* A running process counts into its file, and would get SIGBUS if that were truncated. */
    const bool is_in_use = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!is_in_use && ftruncate(fd, 0) == 0)
        return fd;
    close(fd);
    return is_in_use && unlink(path) == 0 ? open(path, FLAGS | O_WRONLY | O_EXCL, MODE) : -1;
}

int report_file_open(const struct report_file *file)
{
    /* The descriptor still serves a host that has given up its privileges since. */
    return descriptor_is_ours(file->fd) && ftruncate(file->fd, 0) == 0 &&
                   lseek(file->fd, 0, SEEK_SET) == 0
               ? fcntl(file->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
               : report_file_create(file->path);
}
