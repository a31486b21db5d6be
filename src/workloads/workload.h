/* What a cgroup's path says about the workload in it. Nothing here reads a file. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

enum workload_kind {
    WORKLOAD_ROOT,
    WORKLOAD_SLICE,
    WORKLOAD_USER, /* a user's slice */
    WORKLOAD_SERVICE,
    WORKLOAD_SCOPE,
    WORKLOAD_CONTAINER,
    WORKLOAD_POD,
    WORKLOAD_JOB,
    WORKLOAD_VM,
    WORKLOAD_PART, /* anything inside a container, a job or a VM */
    WORKLOAD_OTHER,
};

enum workload_label {
    LABEL_UNIT,
    LABEL_CONTAINER,
    LABEL_POD,
    LABEL_NAMESPACE,
    LABEL_JOB,
    LABEL_MACHINE,
    WORKLOAD_LABEL_COUNT,
};

#define WORKLOAD_NAME_SIZE 256
#define CONTAINER_ID_LENGTH 64
#define POD_UID_LENGTH 36
#define NO_OWNER ((uid_t)-1)

/* Labels' values, "" where unknown. Plain bytes, so that a helper can send them in a message. */
struct workload_names {
    char text[WORKLOAD_LABEL_COUNT][WORKLOAD_NAME_SIZE];
};

struct workload {
    /*
     * The instance's name, and its label `cgroup`: the path without systemd's \xNN, and then
     * escaped as in util/escape.h between its slashes. So "a-b" and "a\x2db" share a name. To tell
     * such cgroups apart, append "%%" and a number, which no name contains.
     */
    char *name;
    enum workload_kind kind;
    bool is_default; /* an instance unless excluded; any other is folded into its parent */

    /* Printable UTF-8, or NULL. It has those of its ancestors too, unless it has its own. */
    char *labels[WORKLOAD_LABEL_COUNT];

    /* What runtimes' files know it by; "" or 0 for none. */
    char container_id[CONTAINER_ID_LENGTH + 1];
    char pod_uid[POD_UID_LENGTH + 1];
    unsigned libvirt_id;
    uid_t owner; /* the user whose slice it is in, and who can forge the rest; or NO_OWNER */
};

/* `path` is any text, from the root of the hierarchy: "/", "/system.slice/cron.service". */
struct workload *workload_new(const char *path);
void workload_free(struct workload *workload);
typedef struct workload workload_t; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(workload_t, workload_free)

/* The value of the label `kind`. */
const char *workload_kind_name(enum workload_kind kind);

/*
 * What people call a container, a pod, a job or a VM: "container web", "shop/cart-7d9/redis" or
 * "job 42". NULL for anything else. The caller frees it.
 */
char *workload_title(const struct workload *workload);

/* Whether it is in the slice of a user other than root. */
static inline bool workload_is_a_users(const struct workload *workload)
{
    return workload->owner != NO_OWNER && workload->owner != 0;
}

/* Whether finder.h could add to its labels. */
bool workload_has_files(const struct workload *workload);

/*
 * Takes those of `names` that are known, which may be any bytes. Returns whether a label changed.
 * Clients read an instance's labels once, so one that has been served then needs a new number.
 */
bool workload_take_names(struct workload *workload, const struct workload_names *names);
