#include "perf/tracepoints.h"

#include "util/descriptors.h"
#include "util/each.h"
#include "util/files.h"

#include <linux/mount.h>
#include <sys/syscall.h>

struct tracepoints {
    char *directory; /* tracefs's events directory */
    int mount;       /* or -1 */
};

/* Needs Linux 5.2; the mount goes away with its descriptor. */
static int mount_privately(void)
{
    autoclose const int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
        return -1;
    return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

struct tracepoints *tracepoints_open(const char *root)
{
    struct tracepoints *tracepoints = g_new0(struct tracepoints, 1);

    tracepoints->directory = g_strconcat(root, "/sys/kernel/tracing/events", NULL);
    tracepoints->mount = *root || tracepoints_readable(tracepoints) ? -1 : mount_privately();
    if (tracepoints->mount >= 0) {
        g_free(tracepoints->directory);
        tracepoints->directory = g_strdup_printf("/proc/self/fd/%d/events", tracepoints->mount);
    }
    return tracepoints;
}

void tracepoints_close(struct tracepoints *tracepoints)
{
    if (!tracepoints)
        return;
    close_any(tracepoints->mount);
    g_free(tracepoints->directory);
    g_free(tracepoints);
}

bool tracepoints_readable(const struct tracepoints *tracepoints)
{
    return access(tracepoints->directory, R_OK | X_OK) == 0;
}

bool tracepoints_have_subsystem(const struct tracepoints *tracepoints, const char *subsystem)
{
    g_autofree char *path = g_build_filename(tracepoints->directory, subsystem, NULL);

    return g_ascii_isalnum(*subsystem) && g_file_test(path, G_FILE_TEST_IS_DIR);
}

bool tracepoints_find(const struct tracepoints *tracepoints, const char *subsystem,
                      const char *name, uint64_t *id)
{
    g_autofree char *text = file_text("%s/%s/%s/id", tracepoints->directory, subsystem, name);

    return text && number_parse(text, id);
}

void tracepoints_list(const struct tracepoints *tracepoints, catalog_visit *visit, void *data)
{
    g_autoptr(GPtrArray) subsystems = directory_names("%s", tracepoints->directory);

    for_each_pointer(const char, subsystem, subsystems) {
        g_autoptr(GPtrArray) names = directory_names("%s/%s", tracepoints->directory, subsystem);

        /* ftrace's own record types are not things that happen. */
        if (g_str_equal(subsystem, "ftrace"))
            continue;
        for_each_pointer(const char, name, names) {
            g_autofree char *spec = g_strconcat(subsystem, ":", name, NULL);

            if (!g_str_equal(name, "enable") && !g_str_equal(name, "filter"))
                visit(&(struct catalog_entry){ spec, "tracepoints", "", ENTRY_TRACEPOINT }, data);
        }
    }
}
