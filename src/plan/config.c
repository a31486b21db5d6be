#include "plan/config.h"

#include "perf/processor.h"
#include "plan/perfevent_tables.h"
#include "util/cpulist.h"
#include "util/files.h"
#include "util/nearest.h"
#include "util/words.h"

#include <string.h>
#include <unistd.h>

struct config_parser {
    struct config *config;
    GHashTable *lines; /* "[heading]key" to the line that first set it */
    bool has_own_heading;
    unsigned perfevent_line; /* of the first heading that belongs in a perfevent.conf, or 0 */
};

static void add_problem(struct config *config, unsigned line, const char *cause)
{
    if (config->problems->len < PROBLEM_LIMIT)
        g_ptr_array_add(config->problems, g_strdup_printf("%s:%u: %s", config->path, line, cause));
}

/* The caller frees them. */
static char *presets_of(const struct part_type *const *types, bool with_optional)
{
    GString *words = g_string_new(NULL);

    for (; *types; types++) {
        if ((*types)->default_presets)
            g_string_append_printf(words, " %s", (*types)->default_presets);
        if ((*types)->optional_presets && with_optional)
            g_string_append_printf(words, " %s", (*types)->optional_presets);
    }
    return g_strchug(g_string_free(words, FALSE));
}

static bool unknown_preset(const char *word, const char *known, GError **error)
{
    g_auto(GStrv) names = g_strsplit(known, " ", -1);
    g_autofree char *list = g_strjoinv(", ", names);
    g_autofree char *advice = g_strconcat("choose from ", list, NULL);
    struct nearest nearest = nearest_to(word);

    if (g_ascii_strcasecmp(word, "none") == 0)
        return fail(error, ERROR_INVALID, "'none' cannot stand beside other presets");
    for (char **name = names; *name; name++)
        nearest_consider(&nearest, *name);
    nearest_consider(&nearest, "none");
    return fail_near(&nearest, advice, error, "unknown preset '%s'", word);
}

/* "software; energy" looks like a list, but the second word is a comment. */
static void report_presets_in_comment(struct config *config, const struct setting *setting,
                                      const char *known)
{
    const char *text = setting->comment + strspn(setting->comment, "#; ");
    g_autofree char *lower = g_ascii_strdown(text, (gssize)strcspn(text, "#"));
    g_auto(GStrv) words = g_strsplit_set(lower, " ,;", -1);
    g_autoptr(GString) lost = g_string_new(NULL);

    for (char **word = words; *word; word++) {
        if (**word && !words_overlap(*word, known))
            return;
        if (**word && !words_overlap(*word, config->presets))
            g_string_append_printf(lost, " %s", *word);
    }
    if (!lost->len)
        return;

    g_autofree char *cause =
        g_strdup_printf("'%c' begins a comment, so '%s' is left out; put only spaces between "
                        "presets, or delete the comment",
                        *setting->comment, lost->str + 1);
    add_problem(config, setting->line, cause);
}

static bool set_presets(void *field, const struct key *key, const struct setting *setting,
                        GError **error)
{
    struct config *config = field;
    g_autofree char *known = presets_of(config->types, true);
    g_autofree char *chosen = g_strdelimit(g_ascii_strdown(setting->value, -1), ",", ' ');
    g_auto(GStrv) words = g_strsplit(chosen, " ", -1);

    (void)key;
    for (char **word = words; *word && !g_str_equal(chosen, "none"); word++)
        if (**word && !words_overlap(*word, known))
            return unknown_preset(*word, known, error);
    g_free(config->presets);
    config->presets = g_steal_pointer(&chosen);
    config->presets_are_named = true;
    report_presets_in_comment(config, setting, known);
    return true;
}

static bool set_cpus(void *field, const struct key *key, const struct setting *setting,
                     GError **error)
{
    struct config *config = field;

    (void)key;
    config->cpus_are_named = true;
    return g_ascii_strcasecmp(setting->value, "all") == 0 ||
           (config->cpus = cpulist_parse(setting->value, error));
}

static const struct section agent_section = {
    .name = "agent",
    .keys =
        (const struct key[]){
            { "presets", set_presets },
            { "cpus", set_cpus },
            { "pause_group", key_set_group, offsetof(struct config, pause_group) },
            { 0 },
        },
};

/* Sets *settings to what the section fills in. Without one, `nearest` has seen them all. */
static const struct section *section_named(struct config *config, const char *name, void **settings,
                                           struct nearest *nearest)
{
    *settings = config;
    if (g_str_equal(name, agent_section.name))
        return &agent_section;
    nearest_consider(nearest, agent_section.name);
    for (unsigned id = 0; config->types[id]; id++) {
        const struct section *section = config->types[id]->section;

        *settings = config->settings[id];
        if (section && g_str_equal(name, section->name))
            return section;
        if (section)
            nearest_consider(nearest, section->name);
    }
    return NULL;
}

static const struct section *find_section(struct config *config, const struct setting *setting,
                                          void **settings, GError **error)
{
    const struct heading *heading = setting->heading;
    struct nearest nearest = nearest_to(heading->section);
    const struct section *section = section_named(config, heading->section, settings, &nearest);

    if (section && *heading->qualifiers && !section->names_processors)
        return fail_with(NULL, error, ERROR_INVALID,
                         "'%s' is under [%s %s], but only [events] can name processors",
                         setting->key, section->name, heading->qualifiers);
    if (section)
        return section;
    if (!*heading->section)
        return fail_with(NULL, error, ERROR_INVALID,
                         "'%s' needs a heading above it; see hwperf.conf(5)", setting->key);
    error_set(error, ERROR_INVALID, "'%s' is under the unknown heading [%s%s%s]", setting->key,
              heading->section, *heading->qualifiers ? " " : "", heading->qualifiers);
    nearest_suggest(&nearest, NULL, error);
    return NULL;
}

static const struct key *find_key(const struct section *section, const char *name, GError **error)
{
    struct nearest nearest = nearest_to(name);

    for (const struct key *key = section->keys; key->set; key++) {
        if (!key->name || g_ascii_strcasecmp(name, key->name) == 0)
            return key;
        nearest_consider(&nearest, key->name);
    }
    error_set(error, ERROR_INVALID, "[%s] has no setting '%s'", section->name, name);
    nearest_suggest(&nearest, NULL, error);
    return NULL;
}

static bool apply(struct config_parser *parser, const struct section *section, char *settings,
                  const struct setting *setting, GError **error)
{
    const struct key *key = find_key(section, setting->key, error);
    g_autofree char *lower = section->keys_are_names ? NULL : g_ascii_strdown(setting->key, -1);
    g_autofree char *id = g_strdup_printf("[%s %s]%s", section->name, setting->heading->qualifiers,
                                          lower ?: setting->key);
    const unsigned first = GPOINTER_TO_UINT(g_hash_table_lookup(parser->lines, id));

    if (!key)
        return false;
    if (first)
        return fail(error, ERROR_INVALID, "'%s' is already set on line %u", setting->key, first);
    g_hash_table_insert(parser->lines, g_steal_pointer(&id), GUINT_TO_POINTER(setting->line));
    if (!*setting->value)
        return fail(error, ERROR_INVALID, "'%s' has no value", setting->key);
    return key->set(settings + key->offset, key, setting, error);
}

static void add_fatal_problem(struct config *config, unsigned line, const char *cause)
{
    add_problem(config, line, cause);
    config->broken = true;
}

static void check_qualifiers(struct config *config, const struct heading *heading)
{
    g_auto(GStrv) words = g_strsplit(heading->qualifiers, " ", -1);

    for (char **word = words; *word; word++) {
        struct nearest nearest = nearest_to(*word);
        g_autoptr(GError) error = NULL;

        if (processor_name_rank(*word) != RANK_NONE)
            continue;
        processor_suggest_name(&nearest);
        error_set(&error, ERROR_INVALID, "no vendor or processor family is called '%s'", *word);
        nearest_suggest(&nearest, "'hwperf check' shows the headings that fit this machine",
                        &error);
        add_fatal_problem(config, heading->line, error->message);
    }
}

static void on_heading(const struct heading *heading, void *data)
{
    struct config_parser *parser = data;
    struct nearest unused = nearest_to("");
    void *settings = NULL;
    const struct section *section =
        section_named(parser->config, heading->section, &settings, &unused);

    parser->has_own_heading |= section != NULL;
    if (!parser->perfevent_line && perfevent_is_heading(heading->section))
        parser->perfevent_line = heading->line;
    if (section && section->names_processors)
        check_qualifiers(parser->config, heading);
}

static void on_setting(const struct setting *setting, void *data)
{
    struct config_parser *parser = data;
    g_autoptr(GError) error = NULL;
    void *settings = NULL;
    const struct section *section = find_section(parser->config, setting, &settings, &error);

    if (section && apply(parser, section, settings, setting, &error))
        return;
    add_problem(parser->config, setting->line, error->message);
    parser->config->broken |= !section || !section->keys_are_names || error->code != ERROR_INVALID;
}

static void on_bad_line(unsigned line, const char *cause, void *data)
{
    struct config_parser *parser = data;

    add_fatal_problem(parser->config, line, cause);
}

static struct config *defaults(const struct part_type *const *types, const char *path)
{
    struct config *config = g_new0(struct config, 1);

    config->path = g_utf8_make_valid(path, -1);
    config->problems = g_ptr_array_new_with_free_func(g_free);
    config->types = types;
    config->presets = presets_of(types, false);
    config->pause_group = NO_GROUP;
    for (unsigned id = 0; types[id]; id++)
        if (types[id]->section)
            types[id]->section->init(config->settings[id] = g_malloc0(types[id]->section->size));
    return config;
}

struct config *config_parse(const struct part_type *const *types, const char *path,
                            const GString *text)
{
    static const struct ini_listener handler = { on_heading, on_setting, on_bad_line };
    g_autoptr(GHashTable) lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct config_parser parser = { .config = defaults(types, path), .lines = lines };

    parser.config->found = true;
    parser.config->fingerprint =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)text->str, text->len);
    ini_read(text, &handler, &parser);
    if (parser.perfevent_line && !parser.has_own_heading) {
        /* Every line is wrong for the same reason. */
        g_ptr_array_set_size(parser.config->problems, 0);
        add_fatal_problem(parser.config, parser.perfevent_line,
                          "this is a perfevent.conf; 'hwperf convert FILE' prints the hwperf.conf "
                          "for it");
    }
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

struct config *config_load(const struct part_type *const *types, const char *path, bool is_draft)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autoptr(GError) error = NULL;
    struct stat info;
    g_autoptr(GString) text = file_read_bounded(path, CONFIG_SIZE_LIMIT, &info, &error);

    if (text && check_writers(path, &info, &error) &&
        (stat(directory, &info) != 0 || check_writers(directory, &info, &error)))
        return config_parse(types, path, text);

    struct config *config =
        text && is_draft ? config_parse(types, path, text) : defaults(types, path);
    g_free(config->fingerprint);
    config->fingerprint = g_utf8_make_valid(error->message, -1);
    config->found = config->broken = error->code != ERROR_UNSUPPORTED;
    if (config->broken)
        g_ptr_array_add(config->problems, g_strdup(config->fingerprint));
    return config;
}

void config_free(struct config *config)
{
    if (!config)
        return;
    g_free(config->path);
    g_free(config->fingerprint);
    g_ptr_array_unref(config->problems);
    g_clear_pointer(&config->cpus, g_array_unref);
    g_free(config->presets);
    for (unsigned id = 0; config->types[id]; id++) {
        if (config->settings[id])
            config->types[id]->section->clear(config->settings[id]);
        g_free(config->settings[id]);
    }
    g_free(config);
}
