#include "plan/identifiers.h"

#include "plan/builtins.h"
#include "util/each.h"
#include "util/files.h"

#include <string.h>

#define FORMAT 1
#define FILE_LIMIT ((size_t)8 * 1024 * 1024)
#define ID_LIMIT (1U << IDENTIFIER_BITS)

struct identifiers {
    char *path;
    GKeyFile *file;
    char *fingerprint; /* of what is on the disk, as far as we know */
    unsigned edition;
    bool unsaved;
    bool unreadable;
    bool is_damaged; /* rather than out of reach */
    char *problem;
    GPtrArray *events;
    GHashTable *events_by_name;
    GHashTable *event_ids;
    GHashTable *instance_ids;
};

struct reading {
    GString *text; /* or NULL, and then why */
    GError *error;
    char *fingerprint;
};

struct identifiers_sync {
    char *path;
    char *expected; /* fingerprint */
    char *text;     /* to save, or NULL */
    struct reading found;
    GError *error; /* of saving */
};

bool identifiers_check_name(const char *name, GError **error)
{
    if (strlen(name) > NAME_LIMIT)
        return fail(error, ERROR_INVALID, "the NAME is longer than the limit of %d", NAME_LIMIT);
    if (!g_ascii_isalpha(*name) || name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z "0123456789_")])
        return fail(error, ERROR_INVALID,
                    "'%s' cannot be part of a metric's name; start with a letter, and use only "
                    "letters, digits and '_'",
                    name);
    return true;
}

/* FNV-1a, spelt out because the result must be the same in every release. */
static unsigned take_free_id(GHashTable *taken, const char *name)
{
    uint32_t hash = 2166136261U;

    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619U;

    unsigned id = hash % ID_LIMIT;
    while (id < BUILTIN_ID_LIMIT || !g_hash_table_add(taken, GUINT_TO_POINTER(id)))
        id = (id + 1) % ID_LIMIT;
    return id;
}

static struct identity *add(struct identifiers *identifiers, const char *name, unsigned id,
                            const struct shape *shape)
{
    struct identity *identity = g_malloc0(sizeof(*identity) + strlen(name) + 1);

    memcpy(identity->name, name, strlen(name) + 1);
    identity->id = id;
    identity->has_shape = shape != NULL;
    if (shape)
        identity->shape = *shape;
    g_ptr_array_add(identifiers->events, identity);
    g_hash_table_insert(identifiers->events_by_name, identity->name, identity);
    return identity;
}

static bool claim(GHashTable *taken, int id)
{
    return id >= BUILTIN_ID_LIMIT && (unsigned)id < ID_LIMIT &&
           g_hash_table_add(taken, GINT_TO_POINTER(id));
}

/* A line is NAME=id;scope;unit;gauge, with the numbers of those enums. */
static bool load_event(struct identifiers *identifiers, const char *name)
{
    size_t count = 0;
    g_autofree int *fields =
        g_key_file_get_integer_list(identifiers->file, "events", name, &count, NULL);

    if (count != 4 || (unsigned)fields[1] > SCOPE_UNIT || (unsigned)fields[2] > UNIT_MICROJOULES ||
        !identifiers_check_name(name, NULL) ||
        g_hash_table_contains(identifiers->events_by_name, name) ||
        !claim(identifiers->event_ids, fields[0]))
        return false;
    add(identifiers, name, (unsigned)fields[0],
        &(struct shape){ (enum scope)fields[1], (enum unit)fields[2], fields[3] != 0 });
    return true;
}

static bool load_instance(struct identifiers *identifiers, const char *name)
{
    return claim(identifiers->instance_ids,
                 g_key_file_get_integer(identifiers->file, "instances", name, NULL));
}

static bool load_group(struct identifiers *identifiers, const char *group,
                       bool (*load_one)(struct identifiers *, const char *))
{
    g_auto(GStrv) names = g_key_file_get_keys(identifiers->file, group, NULL, NULL);
    bool sound = true;

    for (char **name = names; name && *name; name++)
        sound &= load_one(identifiers, *name);
    return sound;
}

static char *fingerprint_of(const char *text)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

static struct reading read_file(const char *path)
{
    struct reading found = { 0 };
    struct stat info;

    found.text = file_read_bounded(path, FILE_LIMIT, &info, &found.error);
    found.fingerprint = fingerprint_of(found.text ? found.text->str : found.error->message);
    return found;
}

static void reading_clear(struct reading *reading)
{
    if (reading->text)
        g_string_free(reading->text, TRUE);
    g_clear_error(&reading->error);
    g_free(reading->fingerprint);
}

/* Returns why it cannot, or NULL. */
static char *load(struct identifiers *identifiers, const struct reading *found)
{
    if (!found->text)
        return found->error->code == ERROR_UNSUPPORTED ? NULL : g_strdup(found->error->message);
    if (g_key_file_load_from_data(identifiers->file, found->text->str, found->text->len,
                                  G_KEY_FILE_NONE, NULL) &&
        g_key_file_get_integer(identifiers->file, "hwperf", "format", NULL) == FORMAT &&
        load_group(identifiers, "events", load_event) &&
        load_group(identifiers, "instances", load_instance))
        return NULL;
    return g_strdup_printf(
        "%s: damaged, or written by a later release; restore it, or remove it to start anew",
        identifiers->path);
}

static struct identifiers *identifiers_from(const char *path, const struct reading *found)
{
    struct identifiers *identifiers = g_new(struct identifiers, 1);

    *identifiers = (struct identifiers){
        .path = g_strdup(path),
        .file = g_key_file_new(),
        .fingerprint = g_strdup(found->fingerprint),
        .events = g_ptr_array_new_with_free_func(g_free),
        .events_by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .event_ids = g_hash_table_new(NULL, NULL),
        .instance_ids = g_hash_table_new(NULL, NULL),
    };
    for (const struct builtin_event *builtin = builtin_events; builtin->name; builtin++)
        add(identifiers, builtin->name, builtin->id, &builtin->shape);
    identifiers->problem = load(identifiers, found);
    identifiers->unreadable = identifiers->problem != NULL;
    identifiers->is_damaged =
        identifiers->unreadable && (found->text || found->error->code == ERROR_INVALID);
    if (identifiers->unreadable)
        g_key_file_remove_group(identifiers->file, "instances", NULL);
    g_key_file_set_integer(identifiers->file, "hwperf", "format", FORMAT);
    return identifiers;
}

char *identifiers_path(const char *pcp_var_dir)
{
    return g_build_filename(pcp_var_dir, "config/pmda/hwperf.identifiers", NULL);
}

struct identifiers *identifiers_load(const char *pcp_var_dir)
{
    g_autofree char *path = identifiers_path(pcp_var_dir);
    struct reading found = read_file(path);
    struct identifiers *identifiers = identifiers_from(path, &found);

    reading_clear(&found);
    return identifiers;
}

void identifiers_free(struct identifiers *identifiers)
{
    g_hash_table_unref(identifiers->instance_ids);
    g_hash_table_unref(identifiers->event_ids);
    g_hash_table_unref(identifiers->events_by_name);
    g_ptr_array_unref(identifiers->events);
    g_free(identifiers->problem);
    g_free(identifiers->fingerprint);
    g_key_file_unref(identifiers->file);
    g_free(identifiers->path);
    g_free(identifiers);
}

static void settle(struct identifiers *identifiers, struct identity *identity, struct shape shape)
{
    int fields[] = { (int)identity->id, (int)shape.scope, (int)shape.unit, shape.gauge };

    identity->has_shape = true;
    identity->shape = shape;
    g_key_file_set_integer_list(identifiers->file, "events", identity->name, fields,
                                G_N_ELEMENTS(fields));
    identifiers->unsaved = true;
}

static bool admit(struct identifiers *identifiers, const struct planned_event *event,
                  GError **error)
{
    struct identity *identity = g_hash_table_lookup(identifiers->events_by_name, event->name);

    if (!identity && identifiers->events->len >= REMEMBERED_LIMIT)
        return fail(error, ERROR_INVALID,
                    "'%s' would pass the limit of %d NAMEs ever used; reuse one, or delete lines "
                    "that no archive needs from %s",
                    event->name, REMEMBERED_LIMIT, identifiers->path);
    if (!identity)
        identity =
            add(identifiers, event->name, take_free_id(identifiers->event_ids, event->name), NULL);
    if (!event->event.has_shape)
        return true;
    if (!identity->has_shape)
        settle(identifiers, identity, event->event.shape);
    if (shape_equal(identity->shape, event->event.shape))
        return true;

    g_autofree char *old = shape_describe(identity->shape);
    g_autofree char *new = shape_describe(event->event.shape);
    return fail(error, ERROR_INVALID,
                "archives know '%s' as %s, but this event is %s; choose another NAME", event->name,
                old, new);
}

/* A NAME that never worked has nothing in any archive, so a typo need not be remembered. */
static void forget_shapeless(struct identifiers *identifiers)
{
    for (unsigned i = identifiers->events->len; i--;) {
        const struct identity *identity = identifiers->events->pdata[i];

        if (identity->has_shape)
            continue;
        g_hash_table_remove(identifiers->event_ids, GUINT_TO_POINTER(identity->id));
        g_hash_table_remove(identifiers->events_by_name, identity->name);
        g_ptr_array_remove_index(identifiers->events, i);
    }
}

void identifiers_admit(struct identifiers *identifiers, struct plan *plan)
{
    forget_shapeless(identifiers);
    for_each_pointer(struct planned_event, event, plan->events) {
        g_autoptr(GError) error = NULL;

        if (event->is_named && !admit(identifiers, event, &error))
            plan_reject(plan, event, EVENT_INVALID, error->message);
    }
}

const GPtrArray *identifiers_events(const struct identifiers *identifiers)
{
    return identifiers->events;
}

unsigned identifiers_instance(struct identifiers *identifiers, const char *name)
{
    unsigned id = (unsigned)g_key_file_get_integer(identifiers->file, "instances", name, NULL);

    if (!id) {
        id = take_free_id(identifiers->instance_ids, name);
        g_key_file_set_integer(identifiers->file, "instances", name, (int)id);
        identifiers->unsaved = true;
    }
    return id;
}

unsigned identifiers_edition(const struct identifiers *identifiers)
{
    return identifiers->edition;
}

struct identifiers_sync *identifiers_sync_begin(struct identifiers *identifiers)
{
    struct identifiers_sync *sync = g_new0(struct identifiers_sync, 1);

    sync->path = identifiers->path;
    sync->expected = identifiers->fingerprint;
    if (identifiers->unsaved && !identifiers->unreadable) {
        sync->text = g_key_file_to_data(identifiers->file, NULL, NULL);
        identifiers->unsaved = false;
    }
    return sync;
}

void identifiers_sync_run(struct identifiers_sync *sync)
{
    sync->found = read_file(sync->path);
    if (sync->text && g_str_equal(sync->found.fingerprint, sync->expected))
        g_file_set_contents_full(sync->path, sync->text, -1,
                                 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0644,
                                 &sync->error);
}

#define exchange(one, other)                                                                       \
    do {                                                                                           \
        typeof(one) held = one;                                                                    \
        (one) = other;                                                                             \
        (other) = held;                                                                            \
    } while (0)

/* A file that has become unreadable changes nothing that is known. */
static bool take_up(struct identifiers *identifiers, const struct reading *found)
{
    struct identifiers *other = identifiers_from(identifiers->path, found);
    const bool is_sound = !other->unreadable;

    if (is_sound) {
        other->edition = identifiers->edition + 1;
        exchange(*identifiers, *other);
    } else {
        identifiers->unreadable = true;
        identifiers->is_damaged = other->is_damaged;
        exchange(identifiers->fingerprint, other->fingerprint);
        exchange(identifiers->problem, other->problem);
    }
    identifiers_free(other);
    return is_sound;
}

bool identifiers_sync_end(struct identifiers *identifiers, struct identifiers_sync *sync)
{
    bool is_replaced = false;

    if (!g_str_equal(sync->found.fingerprint, sync->expected)) {
        is_replaced = take_up(identifiers, &sync->found);
    } else if (sync->error) {
        identifiers->unsaved = true;
        g_free(identifiers->problem);
        identifiers->problem =
            g_strdup_printf("cannot save %s: %s", identifiers->path, sync->error->message);
    } else if (sync->text) {
        g_clear_pointer(&identifiers->problem, g_free);
        g_free(identifiers->fingerprint);
        identifiers->fingerprint = fingerprint_of(sync->text);
    }
    reading_clear(&sync->found);
    g_clear_error(&sync->error);
    g_free(sync->text);
    g_free(sync);
    return is_replaced;
}

bool identifiers_should_retry(const struct identifiers *identifiers)
{
    return identifiers->problem && !identifiers->is_damaged;
}

const char *identifiers_problem(const struct identifiers *identifiers)
{
    return identifiers->problem;
}

const char *identity_summary(const struct identity *identity)
{
    const struct builtin_event *builtin = builtin_event_named(identity->name);
    g_autofree char *summary =
        g_strdup_printf("The event %s%s", identity->name,
                        identity->shape.unit == UNIT_MICROJOULES ? " in microjoules" : "");

    return builtin ? builtin->summary : g_intern_string(summary);
}
