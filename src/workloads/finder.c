#include "workloads/finder.h"

#include "util/descriptors.h"
#include "util/each.h"
#include "workloads/store.h"

#include <fcntl.h>
#include <pwd.h>
#include <string.h>

#define CONTAINERD_TASKS "run/containerd/io.containerd.runtime.v2.task"
#define K3S_TASKS "run/k3s/containerd/io.containerd.runtime.v2.task"

struct name_finder {
    int root;
    bool reads_homes;
    /* Each is NULL until it is needed. */
    GHashTable *pods;      /* UID -> "NAMESPACE_POD" */
    GHashTable *pod_parts; /* container's ID -> "POD_NAMESPACE_CONTAINER" */
    GHashTable *podman;    /* container's ID -> name */
    GHashTable *machines;  /* libvirt's ID -> name */
    GHashTable *users;     /* uid -> struct user */
    GArray *task_folders;  /* struct store, for each namespace of containerd */
    struct store *docker;
};

struct user {
    char *home;
    GHashTable *podman;
};

static GHashTable *index_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

/* A name that does not fit is none: cut short, it could be another's. */
static bool set_name(struct workload_names *names, enum workload_label label, const char *text)
{
    if (!text || !*text || strlen(text) >= WORKLOAD_NAME_SIZE)
        return false;
    g_strlcpy(names->text[label], text, WORKLOAD_NAME_SIZE);
    return true;
}

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* The first group of the first match, or NULL. */
static char *text_matching(const GString *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return text && g_regex_match(regex, text->str, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* Of a folder whose entries are called VALUE, `separator`, KEY, `suffix`. None is opened. */
static GHashTable *index_of_entries(int root, const char *path, char separator, const char *suffix)
{
    autostore const struct store store = store_open(root, path, NO_OWNER);
    g_autoptr(GPtrArray) entries = store_names(&store);
    GHashTable *index = index_new();

    for_each_pointer(char, entry, entries) {
        if (!g_str_has_suffix(entry, suffix))
            continue;
        entry[strlen(entry) - strlen(suffix)] = '\0';

        const char *split = strrchr(entry, separator);
        if (split)
            g_hash_table_insert(index, g_strdup(split + 1),
                                g_strndup(entry, (size_t)(split - entry)));
    }
    return index;
}

/* Kubernetes allows no underscore in a name. */
static bool set_fields(struct workload_names *names, const char *text,
                       const enum workload_label *labels, unsigned count)
{
    g_auto(GStrv) fields = g_strsplit(text ?: "", "_", -1);
    bool is_whole = g_strv_length(fields) == count;

    for (unsigned i = 0; is_whole && i < count; i++)
        is_whole = set_name(names, labels[i], fields[i]);
    return is_whole;
}

static bool find_pod(struct name_finder *finder, const char *uid, struct workload_names *names)
{
    static const enum workload_label labels[] = { LABEL_NAMESPACE, LABEL_POD };

    if (!finder->pods)
        finder->pods = index_of_entries(finder->root, "var/log/pods", '_', "");
    return set_fields(names, g_hash_table_lookup(finder->pods, uid), labels, G_N_ELEMENTS(labels));
}

static bool find_in_kubelet(struct name_finder *finder, const char *id,
                            struct workload_names *names)
{
    static const enum workload_label labels[] = { LABEL_POD, LABEL_NAMESPACE, LABEL_CONTAINER };

    if (!finder->pod_parts)
        finder->pod_parts = index_of_entries(finder->root, "var/log/containers", '-', ".log");
    return set_fields(names, g_hash_table_lookup(finder->pod_parts, id), labels,
                      G_N_ELEMENTS(labels));
}

static bool read_docker(const struct store *store, const char *folder, const char *id,
                        struct workload_names *names)
{
    g_autofree char *path = g_strdup_printf("%scontainers/%s/config.v2.json", folder, id);
    json_auto_t *config = store_json(store, path);
    const char *name = text_at(config, "Name");

    return name && set_name(names, LABEL_CONTAINER, name + (*name == '/'));
}

static bool find_in_docker(struct name_finder *finder, const char *id, struct workload_names *names)
{
    if (!finder->docker) {
        autostore const struct store etc = store_open(finder->root, "etc/docker", NO_OWNER);
        json_auto_t *settings = store_json(&etc, "daemon.json");

        finder->docker = g_new(struct store, 1);
        *finder->docker =
            store_open(finder->root, text_at(settings, "data-root") ?: "var/lib/docker", NO_OWNER);
    }
    return read_docker(finder->docker, "", id, names);
}

static GHashTable *index_of_podman(const struct store *store, const char *folder)
{
    static const char *const files[] = { "containers.json", "volatile-containers.json" };
    GHashTable *index = index_new();

    for (size_t file = 0; file < G_N_ELEMENTS(files); file++) {
        g_autofree char *path = g_strconcat(folder, "overlay-containers/", files[file], NULL);
        json_auto_t *list = store_json(store, path);

        for (size_t i = 0; i < json_array_size(list); i++) {
            const json_t *container = json_array_get(list, i);
            const char *id = text_at(container, "id");
            const char *name =
                json_string_value(json_array_get(json_object_get(container, "names"), 0));

            if (id && name && strlen(id) == CONTAINER_ID_LENGTH)
                g_hash_table_insert(index, g_strdup(id), g_strdup(name));
        }
    }
    return index;
}

static bool find_in_podman(struct name_finder *finder, const char *id, struct workload_names *names)
{
    if (!finder->podman) {
        autostore const struct store etc = store_open(finder->root, "etc/containers", NO_OWNER);
        g_autoptr(GString) settings = store_text(&etc, "storage.conf");
        g_autofree char *moved = text_matching(settings, "^[ \t]*graphroot[ \t]*=[ \t]*\"(/.*?)\"");
        autostore const struct store store =
            store_open(finder->root, moved ?: "var/lib/containers/storage", NO_OWNER);

        finder->podman = index_of_podman(&store, "");
    }
    return set_name(names, LABEL_CONTAINER, g_hash_table_lookup(finder->podman, id));
}

static void add_task_folders(struct name_finder *finder, const char *path)
{
    autostore const struct store store = store_open(finder->root, path, NO_OWNER);
    g_autoptr(GPtrArray) namespaces = store_names(&store);

    for_each_pointer(const char, namespace, namespaces) {
        const struct store tasks = {
            openat(store.folder, namespace, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), NO_OWNER
        };

        g_array_append_val(finder->task_folders, tasks);
    }
}

static bool find_in_containerd(struct name_finder *finder, const char *id,
                               struct workload_names *names)
{
    g_autofree char *path = g_strconcat(id, "/config.json", NULL);

    if (!finder->task_folders) {
        finder->task_folders = g_array_new(FALSE, FALSE, sizeof(struct store));
        add_task_folders(finder, CONTAINERD_TASKS);
        add_task_folders(finder, K3S_TASKS);
    }
    for_each_item(const struct store, tasks, finder->task_folders) {
        json_auto_t *config = store_json(tasks, path);
        const json_t *notes = json_object_get(config, "annotations");
        const bool is_sandbox =
            g_strcmp0(text_at(notes, "io.kubernetes.cri.container-type"), "sandbox") == 0;
        const char *name =
            text_at(notes, "io.kubernetes.cri.container-name") ?: text_at(notes, "nerdctl/name");

        /* Kubernetes' own name for the container that holds a pod's namespaces. */
        if (set_name(names, LABEL_CONTAINER, is_sandbox ? "POD" : name)) {
            set_name(names, LABEL_POD, text_at(notes, "io.kubernetes.cri.sandbox-name"));
            set_name(names, LABEL_NAMESPACE, text_at(notes, "io.kubernetes.cri.sandbox-namespace"));
            return true;
        }
    }
    return false;
}

/* /etc/passwd comes first, as it does for the system, and is the one under the finder's root. */
static char *home_of(int root, uid_t uid)
{
    autostore const struct store etc = store_open(root, "etc", NO_OWNER);
    g_autoptr(GString) passwd = store_text(&etc, "passwd");
    g_autofree char *pattern = g_strdup_printf("^[^:\n]*:[^:\n]*:%u:[^:\n]*:[^:\n]*:(/.*?):", uid);
    char *home = text_matching(passwd, pattern);
    struct passwd entry, *found = NULL;
    char buffer[4096];

    if (!home && getpwuid_r(uid, &entry, buffer, sizeof(buffer), &found) == 0 && found)
        home = g_strdup(found->pw_dir);
    return home;
}

static void user_free(void *data)
{
    struct user *user = data;

    g_free(user->home);
    g_clear_pointer(&user->podman, g_hash_table_unref);
    g_free(user);
}

static bool find_in_home(struct name_finder *finder, uid_t uid, const char *id,
                         struct workload_names *names)
{
    struct user *user = g_hash_table_lookup(finder->users, GUINT_TO_POINTER(uid));

    if (!user) {
        user = g_new0(struct user, 1);
        user->home = home_of(finder->root, uid);
        g_hash_table_insert(finder->users, GUINT_TO_POINTER(uid), user);
    }
    if (!user->home)
        return false;

    autostore const struct store home = store_open(finder->root, user->home, uid);
    if (!user->podman)
        user->podman = index_of_podman(&home, ".local/share/containers/storage/");
    return set_name(names, LABEL_CONTAINER, g_hash_table_lookup(user->podman, id)) ||
           read_docker(&home, ".local/share/docker/", id, names);
}

/* The path has only some of a name's characters. Its whole is that of the running domain's file. */
static GHashTable *index_of_libvirt(int root)
{
    autostore const struct store store = store_open(root, "run/libvirt/qemu", NO_OWNER);
    g_autoptr(GPtrArray) files = store_names(&store);
    GHashTable *index = index_new();

    for_each_pointer(const char, file, files) {
        g_autoptr(GString) status =
            g_str_has_suffix(file, ".xml") ? store_text(&store, file) : NULL;
        char *id = status ? text_matching(status, "^ *<domain type='\\w+' id='(\\d+)'") : NULL;

        if (id)
            g_hash_table_insert(index, id, g_strndup(file, strlen(file) - strlen(".xml")));
    }
    return index;
}

static bool find_machine(struct name_finder *finder, unsigned id, struct workload_names *names)
{
    g_autofree char *key = g_strdup_printf("%u", id);

    if (!finder->machines)
        finder->machines = index_of_libvirt(finder->root);
    return set_name(names, LABEL_MACHINE, g_hash_table_lookup(finder->machines, key));
}

bool name_finder_find(struct name_finder *finder, const struct workload *workload,
                      struct workload_names *names)
{
    const char *id = workload->container_id;
    bool is_whole = true;

    memset(names, 0, sizeof(*names));
    /* A user's cgroup must not pass for one of the system's, so it gets no name from their files.
     */
    if (workload_is_a_users(workload))
        return !*id || !finder->reads_homes || find_in_home(finder, workload->owner, id, names);

    if (*id)
        is_whole = find_in_kubelet(finder, id, names) || find_in_containerd(finder, id, names) ||
                   find_in_docker(finder, id, names) || find_in_podman(finder, id, names);
    if (*workload->pod_uid && !*names->text[LABEL_POD])
        is_whole &= find_pod(finder, workload->pod_uid, names);
    if (workload->libvirt_id)
        is_whole &= find_machine(finder, workload->libvirt_id, names);
    return is_whole;
}

struct name_finder *name_finder_new(const char *root, bool reads_homes)
{
    struct name_finder *finder = g_new0(struct name_finder, 1);

    finder->root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    finder->reads_homes = reads_homes;
    finder->users = g_hash_table_new_full(NULL, NULL, NULL, user_free);
    return finder;
}

void name_finder_free(struct name_finder *finder)
{
    if (!finder)
        return;
    g_clear_pointer(&finder->pods, g_hash_table_unref);
    g_clear_pointer(&finder->pod_parts, g_hash_table_unref);
    g_clear_pointer(&finder->podman, g_hash_table_unref);
    g_clear_pointer(&finder->machines, g_hash_table_unref);
    g_hash_table_unref(finder->users);
    if (finder->task_folders) {
        for_each_item(const struct store, tasks, finder->task_folders)
            store_close(tasks);
        g_array_unref(finder->task_folders);
    }
    if (finder->docker)
        store_close(finder->docker);
    g_free(finder->docker);
    close_any(finder->root);
    g_free(finder);
}
