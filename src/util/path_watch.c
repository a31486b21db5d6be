#include "util/path_watch.h"

#include "util/each.h"

#include <errno.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#define LINK_LIMIT 40 /* the kernel's */

/* A folder on the way may be as busy as /tmp, so its entries are heard of only if one is missing.
 */
#define ITSELF (IN_MOVE_SELF | IN_DELETE_SELF)
#define NEW_ENTRIES (IN_CREATE | IN_MOVED_TO)
#define CONTENTS (IN_CLOSE_WRITE | IN_ATTRIB)

void path_watch_clear(struct path_watch *watch)
{
    if (!watch->watches)
        return;
    for_each_item(const int, number, watch->watches)
        inotify_rm_watch(watch->inotify, *number);
    g_clear_pointer(&watch->watches, g_array_unref);
}

/* Returns 0 or an errno. */
static int add(struct path_watch *watch, const char *path, uint32_t mask)
{
    const int number = inotify_add_watch(watch->inotify, path, mask | IN_DONT_FOLLOW | IN_MASK_ADD);

    if (number < 0)
        return errno;
    watch->watches = watch->watches ?: g_array_new(FALSE, FALSE, sizeof(int));
    g_array_append_val(watch->watches, number);
    return 0;
}

/* Moves the first name of `rest` to `reached`, or puts its target in its place if it is a link. */
static int step(struct path_watch *watch, GString *reached, GString *rest, unsigned *links)
{
    const size_t length = strcspn(rest->str, "/");
    g_autofree char *path = g_strdup_printf("%s%.*s", reached->str, (int)length, rest->str);
    const uint32_t mask = rest->str[length] ? ITSELF : ITSELF | CONTENTS;
    int problem = add(watch, path, mask);

    g_string_erase(rest, 0, (gssize)length);
    /* It may have been made before the watch on its folder was. */
    if (problem == ENOENT)
        problem = add(watch, reached->str, NEW_ENTRIES) ?: add(watch, path, mask);

    /* A folder that is some process's working directory does not tell of its own removal. */
    if (!problem && !rest->len && g_file_test(path, G_FILE_TEST_IS_DIR))
        problem = add(watch, reached->str, IN_DELETE);

    g_autofree char *target = problem ? NULL : g_file_read_link(path, NULL);
    if (!target) {
        g_string_printf(reached, "%s/", path);
        return problem;
    }
    if (*target == '/')
        g_string_assign(reached, "/");
    g_string_prepend(rest, target);
    return ++*links > LINK_LIMIT ? ELOOP : 0;
}

bool path_watch_add(struct path_watch *watch, const char *path, GError **error)
{
    g_autoptr(GString) reached = g_string_new(*path == '/' ? "/" : "./");
    g_autoptr(GString) rest = g_string_new(path);
    int problem = MAX(-watch->inotify, 0);
    unsigned links = 0;

    while (!problem && g_string_erase(rest, 0, (gssize)strspn(rest->str, "/"))->len)
        problem = step(watch, reached, rest, &links);
    /* With these the path leads nowhere, and what would change that is watched. */
    if (!problem || problem == ENOENT || problem == ENOTDIR || problem == ELOOP)
        return true;
    return fail(error, ERROR_FAILED, "cannot watch %s (%s)", path,
                problem == ENOSPC   ? "fs.inotify.max_user_watches is used up"
                : problem == EMFILE ? "fs.inotify.max_user_instances is used up"
                                    : g_strerror(problem));
}

bool path_watch_has_heard(int inotify)
{
    char events[4096];
    const ssize_t length = read(inotify, events, sizeof(events));
    struct inotify_event event;

    for (ssize_t at = 0; at < length; at += (ssize_t)(sizeof(event) + event.len)) {
        memcpy(&event, events + at, sizeof(event));
        /* That is only the echo of path_watch_clear. */
        if (event.mask != IN_IGNORED)
            return true;
    }
    return false;
}
