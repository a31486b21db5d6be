#include "workloads/workload.h"

#include "util/escape.h"

#include <string.h>

#define SHORT_ID_LENGTH 12 /* as the runtimes print it */
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

/* What stands between a rule's prefix and its suffix. */
enum middle { ANY, NUMBER, CONTAINER_ID, POD_UID, PODMAN_POD, LIBVIRT_NAME, SLURM_ID, USER_ID };

#define NO_LABEL WORKLOAD_LABEL_COUNT

/* The first that fits a folder's name applies. `parent` is how the folder above it must end. */
static const struct rule {
    const char *parent, *prefix;
    enum middle middle;
    const char *suffix;
    enum workload_kind kind;
    enum workload_label label; /* which the middle gives */
} rules[] = {
    { "", "docker-", CONTAINER_ID, ".scope", WORKLOAD_CONTAINER, LABEL_CONTAINER },
    { "", "libpod-", CONTAINER_ID, ".scope", WORKLOAD_CONTAINER, LABEL_CONTAINER },
    { "", "libpod-", CONTAINER_ID, "", WORKLOAD_CONTAINER, LABEL_CONTAINER },
    { "", "libpod-payload-", CONTAINER_ID, "", WORKLOAD_CONTAINER, LABEL_CONTAINER },
    { "", "cri-containerd-", CONTAINER_ID, ".scope", WORKLOAD_CONTAINER, LABEL_CONTAINER },
    { "", "nerdctl-", CONTAINER_ID, ".scope", WORKLOAD_CONTAINER, LABEL_CONTAINER },
    { "", "crio-", CONTAINER_ID, ".scope", WORKLOAD_CONTAINER, LABEL_CONTAINER },
    { "", "crio-", CONTAINER_ID, "", WORKLOAD_CONTAINER, LABEL_CONTAINER },
    { "", "", CONTAINER_ID, "", WORKLOAD_CONTAINER, LABEL_CONTAINER },
    { "", "lxc.payload.", ANY, "", WORKLOAD_CONTAINER, LABEL_CONTAINER },
    { "lxc", "", NUMBER, "", WORKLOAD_CONTAINER, LABEL_CONTAINER },

    { "", "kube", POD_UID, ".slice", WORKLOAD_POD, NO_LABEL },
    { "", "", POD_UID, "", WORKLOAD_POD, NO_LABEL },
    { "", "", PODMAN_POD, ".slice", WORKLOAD_POD, LABEL_POD },

    { "slurmstepd.scope", "job_", NUMBER, "", WORKLOAD_JOB, LABEL_JOB },
    { "slurmstepd.scope", "", SLURM_ID, "", WORKLOAD_JOB, LABEL_JOB },

    { "", "machine-qemu-", LIBVIRT_NAME, ".scope", WORKLOAD_VM, LABEL_MACHINE },
    { "", "qemu-", LIBVIRT_NAME, ".libvirt-qemu", WORKLOAD_VM, LABEL_MACHINE },
    { "qemu.slice", "", NUMBER, ".scope", WORKLOAD_VM, LABEL_MACHINE },
    { "", "machine-lxc-", LIBVIRT_NAME, ".scope", WORKLOAD_CONTAINER, LABEL_MACHINE },
    { "machine.slice", "machine-", ANY, ".scope", WORKLOAD_CONTAINER, LABEL_MACHINE },
    { "", "systemd-nspawn@", ANY, ".service", WORKLOAD_CONTAINER, LABEL_MACHINE },

    { "user.slice", "user-", USER_ID, ".slice", WORKLOAD_USER, NO_LABEL },
    { "", "libpod-conmon-", ANY, "", WORKLOAD_OTHER, NO_LABEL },
    { "", "crio-conmon-", ANY, "", WORKLOAD_OTHER, NO_LABEL },
    { "", "", ANY, ".slice", WORKLOAD_SLICE, NO_LABEL },
    { "", "", ANY, ".service", WORKLOAD_SERVICE, NO_LABEL },
    { "", "", ANY, ".scope", WORKLOAD_SCOPE, NO_LABEL },
};

const char *workload_kind_name(enum workload_kind kind)
{
    static const char *const names[] = {
        [WORKLOAD_ROOT] = "root",   [WORKLOAD_SLICE] = "slice",
        [WORKLOAD_USER] = "user",   [WORKLOAD_SERVICE] = "service",
        [WORKLOAD_SCOPE] = "scope", [WORKLOAD_CONTAINER] = "container",
        [WORKLOAD_POD] = "pod",     [WORKLOAD_JOB] = "job",
        [WORKLOAD_VM] = "vm",       [WORKLOAD_PART] = "part",
        [WORKLOAD_OTHER] = "other",
    };

    return names[kind];
}

static bool consists_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

static bool is_container_id(const char *text)
{
    return strlen(text) == CONTAINER_ID_LENGTH && consists_of(text, HEX_DIGITS);
}

/* Takes at most `length` bytes. Returns whether the label changed. */
static bool set_label(struct workload *workload, enum workload_label label, const char *text,
                      size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, length));
    g_autoptr(GString) clean = g_string_new(NULL);

    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);

        g_string_append_unichar(clean, g_unichar_isprint(character) ? character : '?');
    }
    if (!clean->len || g_strcmp0(workload->labels[label], clean->str) == 0)
        return false;
    g_free(workload->labels[label]);
    workload->labels[label] = g_strdup(clean->str);
    return true;
}

/* "podUID" or "...-podUID". A static pod has a hash for a UID, and systemd has "_" for "-". */
static bool take_pod_uid(struct workload *workload, const char *text)
{
    const char *marker = g_strrstr(text, "pod");

    if (!marker || (marker != text && marker[-1] != '-'))
        return false;

    const char *uid = marker + strlen("pod");
    if ((strlen(uid) != POD_UID_LENGTH && strlen(uid) != 32) || !consists_of(uid, HEX_DIGITS "_-"))
        return false;
    g_strlcpy(workload->pod_uid, uid, sizeof(workload->pod_uid));
    g_strdelimit(workload->pod_uid, "_", '-');
    return true;
}

/* "ID-NAME", except from old versions and users' sessions. Returns the name. */
static const char *take_libvirt_id(struct workload *workload, const struct rule *rule,
                                   const char *text)
{
    const size_t digits = strspn(text, DIGITS);

    if (!digits || digits > 9 || text[digits] != '-')
        return text;
    if (rule->kind == WORKLOAD_VM)
        workload->libvirt_id = (unsigned)g_ascii_strtoull(text, NULL, 10);
    return text + digits + 1;
}

static bool take_owner(struct workload *workload, const char *text)
{
    guint64 uid;

    /* Below a user's slice, that user chooses the names. */
    if (workload->owner != NO_OWNER ||
        !g_ascii_string_to_unsigned(text, 10, 0, NO_OWNER - 1, &uid, NULL))
        return false;
    workload->owner = (uid_t)uid;
    return true;
}

/* The text for the rule's label, within `text`; or NULL, with nothing changed, if it is no fit. */
static const char *take_middle(struct workload *workload, const struct rule *rule, char *text)
{
    char *id = text;

    switch (rule->middle) {
    case ANY:
        return text;
    case NUMBER:
        return consists_of(text, DIGITS) ? text : NULL;
    case SLURM_ID:
        return *text == 's' && consists_of(text + 1, DIGITS G_CSET_A_2_Z) ? text : NULL;
    case USER_ID:
        return take_owner(workload, text) ? text : NULL;
    case POD_UID:
        return take_pod_uid(workload, text) ? text : NULL;
    case LIBVIRT_NAME:
        return take_libvirt_id(workload, rule, text);
    case PODMAN_POD:
        id = strstr(text, "-libpod_pod_");
        if (!id)
            return NULL;
        id += strlen("-libpod_pod_");
        break;
    case CONTAINER_ID:
        break;
    }
    if (!is_container_id(id))
        return NULL;
    if (rule->middle == CONTAINER_ID)
        g_strlcpy(workload->container_id, id, sizeof(workload->container_id));
    id[SHORT_ID_LENGTH] = '\0';
    return id;
}

/* A user can make any folder, and must not thereby pass for a named container, a job or a VM. */
static bool is_open_to_users(const struct rule *rule)
{
    return rule->label == NO_LABEL || rule->middle == CONTAINER_ID || rule->middle == PODMAN_POD;
}

static bool apply_rule(struct workload *workload, const struct rule *rule, const char *parent,
                       const char *folder)
{
    const size_t length = strlen(folder), ends = strlen(rule->prefix) + strlen(rule->suffix);

    if (workload_is_a_users(workload) && !is_open_to_users(rule))
        return false;
    if (length <= ends || !g_str_has_prefix(folder, rule->prefix) ||
        !g_str_has_suffix(folder, rule->suffix) || !g_str_has_suffix(parent, rule->parent))
        return false;

    g_autofree char *middle = g_strndup(folder + strlen(rule->prefix), length - ends);
    const char *text = take_middle(workload, rule, middle);

    if (text && rule->label != NO_LABEL)
        set_label(workload, rule->label, text, WORKLOAD_NAME_SIZE - 1);
    return text != NULL;
}

static enum workload_kind classify(struct workload *workload, const char *parent,
                                   const char *folder)
{
    static const char *const unit_types[] = { ".slice", ".service", ".scope",
                                              ".mount", ".socket",  ".swap" };
    /* A runtime that does not use systemd, under a kubelet that does: "SLICE:RUNTIME:ID". */
    const char *colon = strrchr(folder, ':'), *slice_end = strstr(folder, ".slice:");

    if (slice_end && is_container_id(colon + 1)) {
        g_autofree char *slice = g_strndup(folder, (size_t)(slice_end - folder));

        take_pod_uid(workload, slice);
        folder = colon + 1;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(unit_types); i++)
        if (g_str_has_suffix(folder, unit_types[i]))
            set_label(workload, LABEL_UNIT, folder, WORKLOAD_NAME_SIZE - 1);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (apply_rule(workload, &rules[i], parent, folder))
            return rules[i].kind;
    return WORKLOAD_OTHER;
}

/* Undoes systemd's \xNN, in place. */
static void unescape(char *text)
{
    char *out = text;

    for (const char *in = text; *in; out++) {
        const bool is_escape =
            in[0] == '\\' && in[1] == 'x' && g_ascii_isxdigit(in[2]) && g_ascii_isxdigit(in[3]);
        const int byte =
            is_escape ? g_ascii_xdigit_value(in[2]) * 16 + g_ascii_xdigit_value(in[3]) : 0;

        *out = (char)(byte ?: *in);
        in += byte ? 4 : 1;
    }
    *out = '\0';
}

/* What is inside these is their own affair, and its names are of their choosing. */
static bool is_opaque(enum workload_kind kind)
{
    return kind == WORKLOAD_CONTAINER || kind == WORKLOAD_JOB || kind == WORKLOAD_VM ||
           kind == WORKLOAD_PART;
}

static bool is_default(enum workload_kind kind, bool is_below_slices_only)
{
    if (kind == WORKLOAD_SLICE || kind == WORKLOAD_SERVICE || kind == WORKLOAD_SCOPE)
        return is_below_slices_only;
    return kind != WORKLOAD_PART && kind != WORKLOAD_OTHER;
}

struct workload *workload_new(const char *path)
{
    struct workload *workload = g_new(struct workload, 1);
    g_auto(GStrv) folders = g_strsplit(path, "/", -1);
    GString *name = g_string_new(NULL);
    const char *parent = "";
    bool is_below_slices_only = true;

    *workload = (struct workload){ .kind = WORKLOAD_ROOT, .is_default = true, .owner = NO_OWNER };
    for (char **folder = folders; *folder; folder++) {
        if (!**folder)
            continue;
        unescape(*folder);
        workload->kind =
            is_opaque(workload->kind) ? WORKLOAD_PART : classify(workload, parent, *folder);
        /* Every top-level cgroup is one, so that they add up to the machine. */
        workload->is_default = !name->len || is_default(workload->kind, is_below_slices_only);
        is_below_slices_only = is_below_slices_only && workload->kind == WORKLOAD_SLICE;
        g_string_append_c(name, '/');
        escape_append(name, *folder, strlen(*folder));
        parent = *folder;
    }
    if (!name->len)
        g_string_append_c(name, '/');
    workload->name = g_string_free(name, FALSE);
    return workload;
}

void workload_free(struct workload *workload)
{
    if (!workload)
        return;
    for (unsigned label = 0; label < WORKLOAD_LABEL_COUNT; label++)
        g_free(workload->labels[label]);
    g_free(workload->name);
    g_free(workload);
}

bool workload_has_files(const struct workload *workload)
{
    return *workload->container_id || *workload->pod_uid || workload->libvirt_id;
}

bool workload_take_names(struct workload *workload, const struct workload_names *names)
{
    bool has_changed = false;

    for (unsigned label = 0; label < WORKLOAD_LABEL_COUNT; label++)
        has_changed |= set_label(workload, label, names->text[label], WORKLOAD_NAME_SIZE - 1);
    return has_changed;
}

char *workload_title(const struct workload *workload)
{
    char *const *labels = workload->labels;
    const bool is_container = workload->kind == WORKLOAD_CONTAINER && labels[LABEL_CONTAINER];

    if ((is_container || workload->kind == WORKLOAD_POD) && labels[LABEL_NAMESPACE] &&
        labels[LABEL_POD])
        return g_strjoin("/", labels[LABEL_NAMESPACE], labels[LABEL_POD],
                         is_container ? labels[LABEL_CONTAINER] : NULL, NULL);

    const enum workload_label label = is_container                     ? LABEL_CONTAINER
                                      : workload->kind == WORKLOAD_POD ? LABEL_POD
                                      : workload->kind == WORKLOAD_JOB ? LABEL_JOB
                                      : workload->kind == WORKLOAD_VM  ? LABEL_MACHINE
                                                                       : WORKLOAD_LABEL_COUNT;
    if (label == WORKLOAD_LABEL_COUNT || !labels[label])
        return NULL;
    return g_strconcat(workload->kind == WORKLOAD_VM ? "VM" : workload_kind_name(workload->kind),
                       " ", labels[label], NULL);
}
