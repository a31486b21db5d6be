#include "lib/report_file.h"

#include "formats/journal.h"
#include "lib/host.h"
#include "lib/report_name.h"
#include "util/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

/* Without O_NONBLOCK, a FIFO that nobody reads would hang the host. */
#define FLAGS (O_CLOEXEC | O_NOCTTY | O_NONBLOCK)
#define MODE 0666
#define READ_ONLY 0444
#define NAMES_TO_TRY 1000
#define LINKS_TO_FOLLOW 8

/* A privileged host has its caller's umask. */
static int create(const char *path, int flags)
{
    return open(path, FLAGS | O_CREAT | flags, getauxval(AT_SECURE) ? 0600 : MODE);
}

/* Whether its file system is known to be local, and to rewrite blocks in place. */
static bool is_on_plain_disk(int fd)
{
    struct statfs system;

    if (fstatfs(fd, &system) != 0)
        return false;
    /* An overlay has the figures of what is below: Btrfs counts no inodes, ZFS has large blocks. */
    if (system.f_type == OVERLAYFS_SUPER_MAGIC)
        return system.f_files && system.f_bsize <= getpagesize();
    return system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
           system.f_type == TMPFS_MAGIC;
}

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

enum use { UNUSED, USED, PERHAPS_USED };

/* Takes the lock if it can. Those of a cluster may be missing, or hold for only one node. */
static enum use use_of(int fd)
{
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return is_on_plain_disk(fd) ? UNUSED : PERHAPS_USED;
    /* NFS has only this kind for a reader. */
    return errno == EWOULDBLOCK || (flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
               ? USED
               : PERHAPS_USED;
}

/* Follows the user's own links to a file that is empty or missing. */
static void follow_links(GString *path)
{
    struct stat info;

    if (getauxval(AT_SECURE) || (stat(path->str, &info) == 0 && info.st_size))
        return;
    for (int i = 0; i < LINKS_TO_FOLLOW && lstat(path->str, &info) == 0 && info.st_uid == geteuid();
         i++) {
        g_autofree char *target = g_file_read_link(path->str, NULL);
        g_autofree char *directory = g_path_get_dirname(path->str);

        if (!target)
            return;
        g_string_printf(path, "%s%s%s", *target == '/' ? "" : directory, *target == '/' ? "" : "/",
                        target);
    }
}

enum outcome { CLAIMED, CLEARED, IN_USE, REFUSED };

/* After REFUSED, errno says why. */
static enum outcome take(struct report_file *file, int fd, const char *path, bool is_new)
{
    file->fd = descriptor_keep(fd);
    file->is_new = is_new;
    if (file->fd < 0)
        return errno == EMFILE ? REFUSED : IN_USE;
    if (use_of(file->fd) != USED && fstat(file->fd, &file->identity) == 0 &&
        !file->identity.st_size && report_file_is_at(file, path) &&
        (is_new || file->identity.st_uid == geteuid()))
        return CLAIMED;
    descriptor_close(file->fd);
    file->fd = -1;
    return IN_USE;
}

/* A process whose file is renamed carries on in it. An empty file passes on its `mode`. */
static enum outcome clear(struct report_file *file, const char *path, const char *suffix,
                          mode_t *mode)
{
    const int fd = open(path, FLAGS | O_RDONLY);
    const enum use use = fd < 0 ? USED : use_of(fd);
    struct stat info;
    struct stat named;
    bool is_cleared = false;
    bool is_spare = false;

    if (use != USED && fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && stat(path, &named) == 0 &&
        is_same_file(&info, &named) && lstat(path, &named) == 0) {
        const bool is_own = named.st_uid == geteuid();

        if (is_own && !info.st_size && S_ISREG(named.st_mode)) {
            *mode = info.st_mode & MODE;
            is_spare = use == UNUSED;
        }
        if (is_spare)
            is_cleared = info.st_nlink == 1 && unlink(path) == 0;
        else if (is_own || (info.st_size && access(path, W_OK) == 0))
            is_cleared = move_aside(path, suffix, info.st_mtim);
    }
    if (fd >= 0)
        close(fd);
    if (is_spare && !is_cleared)
        return take(file, open(path, FLAGS | O_RDWR | O_NOFOLLOW), path, false);
    return is_cleared ? CLEARED : IN_USE;
}

static enum outcome try_to_claim(struct report_file *file, const char *path, const char *suffix)
{
    mode_t mode = 0;
    int fd = create(path, O_RDWR | O_EXCL);

    if (fd < 0 && errno == EEXIST) {
        const enum outcome outcome = clear(file, path, suffix, &mode);

        if (outcome != CLEARED)
            return outcome;
        fd = create(path, O_RDWR | O_EXCL);
    }
    if (fd < 0)
        return errno == EEXIST ? IN_USE : REFUSED;
    if (mode && !getauxval(AT_SECURE))
        fchmod(fd, mode);
    return take(file, fd, path, true);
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
        follow_links(g_string_append(path, name.suffix));
        outcome = try_to_claim(file, path->str,
                               g_str_has_suffix(path->str, name.suffix) ? name.suffix : "");
        if (outcome == CLAIMED)
            return (file->path = g_strdup(path->str));
    }
    return fail(error, ERROR_INVALID, "cannot write %s: %s", path->str,
                g_strerror(outcome == REFUSED ? errno : EEXIST));
}

bool report_file_protect(const struct report_file *file)
{
    /* The caller of a host that has capabilities owns its files. */
    return file->is_new && file->fd >= 0 && !getauxval(AT_SECURE) && is_on_plain_disk(file->fd) &&
           fchmod(file->fd, file->identity.st_mode & READ_ONLY) == 0;
}

/* Undoes that, unless the user has chosen another mode since. */
static mode_t final_mode(const struct report_file *file, const struct stat *now)
{
    const mode_t first = file->identity.st_mode & MODE;

    return (now->st_mode & MODE) == (first & READ_ONLY) ? first : now->st_mode & MODE;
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
    if (draft.fd < 0 || fchmod(draft.fd, final_mode(file, &info)) != 0 ||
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

/* Locks cannot tell everywhere, but a journal is known by its start, which may not have arrived. */
static bool may_be_journal(const char *path, const struct stat *info)
{
    char start[sizeof(JOURNAL_FIRST_LINE)] = "";
    const int fd = open(path, FLAGS | O_RDONLY);

    if (fd < 0)
        return true;

    const enum use use = use_of(fd);
    const bool has_start = read(fd, start, sizeof(start) - 1) > 0;
    close(fd);
    if (use == USED)
        return true;
    return has_start ? g_str_has_prefix(JOURNAL_FIRST_LINE, start) : info->st_size || use != UNUSED;
}

int report_file_create(const char *path)
{
    /* Opened anew it would have its own offset, and the host's output would overwrite ours. */
    if (descriptor_named(path) >= 0)
        return fcntl(descriptor_named(path), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    struct stat info;
    const bool is_file = !is_stream(path);
    const char *suffix = g_str_has_suffix(path, ".gz")           ? ".gz"
                         : g_str_has_suffix(path, REPORT_SUFFIX) ? REPORT_SUFFIX
                                                                 : "";
    if (is_file && stat(path, &info) == 0 && S_ISREG(info.st_mode) && may_be_journal(path, &info) &&
        !move_aside(path, suffix, info.st_mtim))
        return -1;

    const int fd = create(path, O_WRONLY);
    if (fd < 0)
        return -1;
    fcntl(fd, F_SETFL, O_APPEND);
    /* A process may have claimed the name since we looked. */
    if (is_file && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        errno = EBUSY;
    else if (!is_file || ftruncate(fd, 0) == 0)
        return fd;
    close(fd);
    return -1;
}

int report_file_open(const struct report_file *file)
{
    struct stat info;

    /* The descriptor still serves a host that has given up its privileges since. */
    if (descriptor_is_ours(file->fd) && fstat(file->fd, &info) == 0 &&
        ftruncate(file->fd, 0) == 0 && lseek(file->fd, 0, SEEK_SET) == 0) {
        fchmod(file->fd, final_mode(file, &info));
        return fcntl(file->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
    if (!report_file_is_at(file, file->path))
        return report_file_create(file->path);
    chmod(file->path, file->identity.st_mode & MODE);
    return open(file->path, FLAGS | O_WRONLY | O_TRUNC);
}
