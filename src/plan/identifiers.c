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
    bool unsaved;
    bool unreadable;
    char *problem;
    GPtrArray *events;
    GHashTable *events_by_name;
    GHashTable *event_ids;
    GHashTable *instance_ids;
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

static bool load(struct identifiers *identifiers, GError **error)
{
    struct stat info;
    g_autoptr(GString) text = file_read_bounded(identifiers->path, FILE_LIMIT, &info, error);

    if (!text)
        return false;
    if (g_key_file_load_from_data(identifiers->file, text->str, text->len, G_KEY_FILE_NONE, NULL) &&
        g_key_file_get_integer(identifiers->file, "hwperf", "format", NULL) == FORMAT &&
        load_group(identifiers, "events", load_event) &&
        load_group(identifiers, "instances", load_instance))
        return true;
    return fail(
        error, ERROR_INVALID,
        "%s: damaged, or written by a later release; restore it, or remove it to start anew",
        identifiers->path);
}

struct identifiers *identifiers_load(const char *pcp_var_dir)
{
    struct identifiers *identifiers = g_new(struct identifiers, 1);
    g_autoptr(GError) error = NULL;

    *identifiers = (struct identifiers){
        .path = g_build_filename(pcp_var_dir, "config/pmda/hwperf.identifiers", NULL),
        .file = g_key_file_new(),
        .events = g_ptr_array_new_with_free_func(g_free),
        .events_by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .event_ids = g_hash_table_new(NULL, NULL),
        .instance_ids = g_hash_table_new(NULL, NULL),
    };
    for (const struct builtin_event *builtin = builtin_events; builtin->name; builtin++)
        add(identifiers, builtin->name, builtin->id, &builtin->shape);
    if (!load(identifiers, &error) && error->code != ERROR_UNSUPPORTED) {
        identifiers->unreadable = true;
        identifiers->problem = g_strdup(error->message);
        g_key_file_remove_group(identifiers->file, "instances", NULL);
    }
    g_key_file_set_integer(identifiers->file, "hwperf", "format", FORMAT);
    return identifiers;
}

void identifiers_free(struct identifiers *identifiers)
{
    g_hash_table_unref(identifiers->instance_ids);
    g_hash_table_unref(identifiers->event_ids);
    g_hash_table_unref(identifiers->events_by_name);
    g_ptr_array_unref(identifiers->events);
    g_free(identifiers->problem);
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

void identifiers_save(struct identifiers *identifiers)
{
    g_autoptr(GError) error = NULL;

    if (!identifiers->unsaved || identifiers->unreadable)
        return;

    g_autofree char *text = g_key_file_to_data(identifiers->file, NULL, NULL);
    identifiers->unsaved = !g_file_set_contents_full(
        identifiers->path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
        0644, &error);
    g_free(identifiers->problem);
    identifiers->problem =
        error ? g_strdup_printf("cannot save %s: %s", identifiers->path, error->message) : NULL;
}

const char *identifiers_problem(const struct identifiers *identifiers)
{
    return identifiers->problem;
}
