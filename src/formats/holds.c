#include "formats/holds.h"

#include "util/each.h"
#include "util/files.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "hwperf.hold."
#define FILE_LIMIT 128

bool hold_check_name(const char *name, GError **error)
{
    const size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-+@:[]");

    return (length && length <= HOLD_NAME_LIMIT && !name[length]) ||
           fail(error, ERROR_INVALID,
                "a hold's NAME is 1 to %d letters, digits and any of . _ - + @ : [ ]",
                HOLD_NAME_LIMIT);
}

static char *text_for(const char *name, enum pause_scope scope)
{
    g_autofree char *boot = file_text("/proc/sys/kernel/random/boot_id");

    /* With its name in it, the temporary file of a hold that is being written is no hold. */
    return g_strdup_printf("%s %s %s\n", name, scope == PAUSE_CORE ? "core" : "all", boot ?: "");
}

bool hold_store(const struct sockaddr_un *socket, const char *name, enum pause_scope scope,
                GError **error)
{
    g_autofree char *directory = g_path_get_dirname(socket->sun_path);
    g_autofree char *path = g_strconcat(directory, "/" PREFIX, name, NULL);
    g_autofree char *text = text_for(name, scope);

    if (scope == PAUSE_NONE)
        return unlink(path) == 0 || errno == ENOENT ||
               fail(error, ERROR_FAILED, "cannot remove %s: %s", path, g_strerror(errno));
    /* The agent, which is not root, must be able to read it. */
    const mode_t mask = umask(S_IWGRP | S_IWOTH);
    const bool stored = g_file_set_contents_full(
        path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0644,
        error);
    umask(mask);
    return stored;
}

static enum pause_scope scope_of(const char *directory, const char *name)
{
    g_autofree char *path = g_strconcat(directory, "/" PREFIX, name, NULL);
    g_autoptr(GString) found = file_read_bounded(path, FILE_LIMIT, &(struct stat){ 0 }, NULL);

    for (enum pause_scope scope = PAUSE_CORE; found && scope <= PAUSE_ALL; scope++) {
        g_autofree char *text = text_for(name, scope);

        if (g_str_equal(text, found->str))
            return scope;
    }
    return PAUSE_NONE;
}

static int compare_names(const void *left, const void *right, void *unused)
{
    (void)unused;
    return strverscmp(left, right);
}

GTree *holds_load(const struct sockaddr_un *socket)
{
    g_autofree char *directory = g_path_get_dirname(socket->sun_path);
    g_autoptr(GPtrArray) files = directory_names("%s", directory);
    GTree *holds = g_tree_new_full(compare_names, NULL, g_free, NULL);

    for_each_pointer(const char, file, files) {
        const char *name = g_str_has_prefix(file, PREFIX) ? file + strlen(PREFIX) : "";
        const enum pause_scope scope =
            hold_check_name(name, NULL) ? scope_of(directory, name) : PAUSE_NONE;

        if (scope)
            g_tree_insert(holds, g_strdup(name), GUINT_TO_POINTER(scope));
    }
    return holds;
}
