#include "plan/config.h"

#include "plan/builtins.h"
#include "plan/ini.h"
#include "util/cpulist.h"
#include "util/files.h"
#include "util/nearest.h"

#include <grp.h>
#include <string.h>
#include <unistd.h>

struct parser {
    struct config *config;
    GHashTable *lines; /* "section.key" to the line that first set it */
};

static void add_problem(struct config *config, unsigned line, const char *cause)
{
    if (config->problems->len < PROBLEM_LIMIT)
        g_ptr_array_add(config->problems, g_strdup_printf("%s:%u: %s", config->path, line, cause));
}

static bool add_preset(unsigned *presets, const char *word, GError **error)
{
    struct nearest nearest = nearest_to(word);

    for (enum preset preset = 0; preset < PRESET_COUNT; preset++) {
        if (g_ascii_strcasecmp(word, preset_name(preset)) == 0) {
            *presets |= PRESET_BIT(preset);
            return true;
        }
        nearest_consider(&nearest, preset_name(preset));
    }
    if (g_ascii_strcasecmp(word, "none") == 0)
        return fail(error, ERROR_INVALID, "'none' cannot stand beside other presets");
    nearest_consider(&nearest, "none");
    (void)fail(error, ERROR_INVALID, "unknown preset '%s'", word);
    nearest_suggest(&nearest, "choose from core, software, bandwidth, vmware and energy", error);
    return false;
}

static bool set_presets(struct config *config, const struct setting *setting, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(setting->value, ", ", -1);
    unsigned presets = 0;

    if (g_ascii_strcasecmp(setting->value, "none") != 0)
        for (char **word = words; *word; word++)
            if (**word && !add_preset(&presets, *word, error))
                return false;
    config->presets = presets;
    return true;
}

static bool set_cpus(struct config *config, const struct setting *setting, GError **error)
{
    if (g_ascii_strcasecmp(setting->value, "all") == 0)
        return true;
    config->cpus = cpulist_parse(setting->value, error);
    return config->cpus != NULL;
}

static bool parse_group(const char *text, gid_t *group, GError **error)
{
    const struct group *entry = getgrnam(text);
    uint64_t number = 0;

    if (!entry && !g_ascii_string_to_unsigned(text, 10, 0, NO_GROUP - 1, &number, NULL))
        return fail(error, ERROR_INVALID, "there is no group '%s'", text);
    *group = entry ? entry->gr_gid : (gid_t)number;
    return true;
}

static bool set_pause_group(struct config *config, const struct setting *setting, GError **error)
{
    return parse_group(setting->value, &config->pause_group, error);
}

static bool set_sampling_group(struct config *config, const struct setting *setting, GError **error)
{
    return parse_group(setting->value, &config->sampling.options.group, error);
}

bool config_check_name(const char *name, GError **error)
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

static bool add_event(struct config *config, const struct setting *setting, GError **error)
{
    if (!config_check_name(setting->key, error))
        return false;
    if (config->events->len == EVENT_LIMIT) {
        config->broken = true;
        return fail(error, ERROR_INVALID, "more than the limit of %d events", EVENT_LIMIT);
    }

    struct configured_event *event = g_new(struct configured_event, 1);
    *event = (struct configured_event){ g_strdup(setting->key), g_strdup(setting->value),
                                        setting->line };
    g_ptr_array_add(config->events, event);
    return true;
}

static bool set_bandwidth(struct config *config, const struct setting *setting, GError **error)
{
    return bandwidth_settings_set(&config->bandwidth, setting, error);
}

static const struct key {
    const char *section;
    const char *name; /* NULL for any */
    bool (*set)(struct config *config, const struct setting *setting, GError **error);
} keys[] = {
    { "agent", "presets", set_presets },
    { "agent", "cpus", set_cpus },
    { "agent", "pause_group", set_pause_group },
    { "events", NULL, add_event },
    { "bandwidth", NULL, set_bandwidth },
    { "sampling", "event", sampling_set_event },
    { "sampling", "companion", sampling_set_companion },
    { "sampling", "frequency", sampling_set_frequency },
    { "sampling", "period", sampling_set_period },
    { "sampling", "stacks", sampling_set_stacks },
    { "sampling", "buffer", sampling_set_buffer },
    { "sampling", "instances", sampling_set_instances },
    { "sampling", "idle", sampling_set_idle },
    { "sampling", "records", sampling_set_records },
    { "sampling", "group", set_sampling_group },
};

static const struct key *find_key(const struct setting *setting, GError **error)
{
    struct nearest section = nearest_to(setting->section);
    struct nearest name = nearest_to(setting->key);

    for (const struct key *key = keys; key < keys + G_N_ELEMENTS(keys); key++) {
        nearest_consider(&section, key->section);
        if (!g_str_equal(setting->section, key->section))
            continue;
        if (!key->name || g_ascii_strcasecmp(setting->key, key->name) == 0)
            return key;
        nearest_consider(&name, key->name);
    }
    if (!*setting->section) {
        (void)fail(error, ERROR_INVALID, "'%s' needs a heading above it, [agent] or [events]",
                   setting->key);
    } else if (section.distance) {
        (void)fail(error, ERROR_INVALID, "'%s' is under the unknown heading [%s]", setting->key,
                   setting->section);
        nearest_suggest(&section, NULL, error);
    } else {
        (void)fail(error, ERROR_INVALID, "[%s] has no setting '%s'", setting->section,
                   setting->key);
        nearest_suggest(&name, NULL, error);
    }
    return NULL;
}

static bool apply(struct parser *parser, const struct key *key, const struct setting *setting,
                  GError **error)
{
    /* Only an event's NAME keeps its case. */
    g_autofree char *lower = key->set == add_event ? NULL : g_ascii_strdown(setting->key, -1);
    g_autofree char *id = g_strconcat(key->section, ".", lower ?: setting->key, NULL);
    const unsigned first = GPOINTER_TO_UINT(g_hash_table_lookup(parser->lines, id));

    if (first)
        return fail(error, ERROR_INVALID, "'%s' is already set on line %u", setting->key, first);
    g_hash_table_insert(parser->lines, g_steal_pointer(&id), GUINT_TO_POINTER(setting->line));
    if (!*setting->value)
        return fail(error, ERROR_INVALID, "'%s' has no value", setting->key);
    return key->set(parser->config, setting, error);
}

static void on_setting(const struct setting *setting, void *data)
{
    struct parser *parser = data;
    g_autoptr(GError) error = NULL;
    const struct key *key = find_key(setting, &error);

    if (key && apply(parser, key, setting, &error))
        return;
    add_problem(parser->config, setting->line, error->message);
    /* A bad event spoils only its own line. */
    parser->config->broken |= !key || key->set != add_event;
}

static void on_bad_line(unsigned line, const char *cause, void *data)
{
    struct parser *parser = data;

    add_problem(parser->config, line, cause);
    parser->config->broken = true;
}

static void configured_event_free(void *data)
{
    struct configured_event *event = data;

    g_free(event->name);
    g_free(event->spec);
    g_free(event);
}

static struct config *defaults(const char *path)
{
    struct config *config = g_new0(struct config, 1);

    config->path = g_utf8_make_valid(path, -1);
    config->problems = g_ptr_array_new_with_free_func(g_free);
    config->presets = DEFAULT_PRESETS;
    config->pause_group = NO_GROUP;
    config->events = g_ptr_array_new_with_free_func(configured_event_free);
    bandwidth_settings_init(&config->bandwidth);
    config->sampling = sampling_config_defaults();
    return config;
}

struct config *config_parse(const char *path, const GString *text)
{
    static const struct ini_handler_calls handler = { on_setting, on_bad_line };
    g_autoptr(GHashTable) lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct parser parser = { .config = defaults(path), .lines = lines };

    parser.config->found = true;
    parser.config->fingerprint =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)text->str, text->len);
    ini_read(text, &handler, &parser);
    return parser.config;
}

/* The configuration decides what root opens, so nobody but root and ourselves may change it. */
static bool check_writers(const char *path, const struct stat *info, GError **error)
{
    const bool shared_directory = S_ISDIR(info->st_mode) && (info->st_mode & S_ISVTX);
    const bool foreign_group = info->st_gid != 0 && info->st_gid != getegid();

    if (info->st_uid != 0 && info->st_uid != geteuid())
        return fail(error, ERROR_INVALID,
                    "%s: refused, because user %u owns it; run 'chown root' on it", path,
                    info->st_uid);
    if (!shared_directory &&
        ((info->st_mode & S_IWOTH) || ((info->st_mode & S_IWGRP) && foreign_group)))
        return fail(error, ERROR_INVALID,
                    "%s: refused, because others can write to it; run 'chmod go-w' on it", path);
    return true;
}

static struct config *load(const char *path, bool is_draft)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autoptr(GError) error = NULL;
    struct stat info;
    g_autoptr(GString) text = file_read_bounded(path, CONFIG_SIZE_LIMIT, &info, &error);

    if (text && check_writers(path, &info, &error) &&
        (stat(directory, &info) != 0 || check_writers(directory, &info, &error)))
        return config_parse(path, text);

    struct config *config = text && is_draft ? config_parse(path, text) : defaults(path);
    g_free(config->fingerprint);
    config->fingerprint = g_utf8_make_valid(error->message, -1);
    config->found = config->broken = error->code != ERROR_UNSUPPORTED;
    if (config->broken)
        g_ptr_array_add(config->problems, g_strdup(config->fingerprint));
    return config;
}

struct config *config_load(const char *path)
{
    return load(path, false);
}

struct config *config_load_draft(const char *path)
{
    return load(path, true);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    g_free(config->path);
    g_free(config->fingerprint);
    g_ptr_array_unref(config->problems);
    g_clear_pointer(&config->cpus, g_array_unref);
    g_ptr_array_unref(config->events);
    bandwidth_settings_clear(&config->bandwidth);
    sampling_config_clear(&config->sampling);
    g_free(config);
}
