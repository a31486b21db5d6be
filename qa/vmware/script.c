#include "script.h"

#include <stdio.h>
#include <stdlib.h>

struct setting {
    char *text;
    uint64_t number;
    uint64_t rate; /* for each second */
    int64_t since; /* in microseconds */
};

static void setting_free(void *data)
{
    struct setting *setting = data;

    g_free(setting->text);
    g_free(setting);
}

static void advance(struct setting *setting, int64_t time)
{
    setting->number +=
        (uint64_t)((double)setting->rate * (double)MAX(time - setting->since, 0) / G_USEC_PER_SEC);
    setting->since = time;
}

/* A line is "MICROSECONDS set NAME=TEXT" or "MICROSECONDS rate NAME=NUMBER". */
static void play_line(GHashTable *state, const char *line)
{
    g_auto(GStrv) fields = g_strsplit_set(line, " =", 4);

    if (g_strv_length(fields) < 4)
        return;

    struct setting *setting = g_hash_table_lookup(state, fields[2]);
    if (!setting) {
        setting = g_new0(struct setting, 1);
        g_hash_table_insert(state, g_strdup(fields[2]), setting);
    }
    advance(setting, g_ascii_strtoll(fields[0], NULL, 10));
    if (g_str_equal(fields[1], "rate")) {
        setting->rate = g_ascii_strtoull(fields[3], NULL, 0);
    } else {
        setting->number = g_ascii_strtoull(fields[3], NULL, 0);
        g_free(setting->text);
        setting->text = g_strdup(fields[3]);
    }
}

GHashTable *script_play(void)
{
    GHashTable *state = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, setting_free);
    g_autofree char *path = g_build_filename(getenv("FAKE_HOST"), "script", NULL);
    g_autofree char *script = NULL;
    GHashTableIter each;
    void *setting;

    if (!g_file_get_contents(path, &script, NULL, NULL))
        g_error("fake host: cannot read %s", path);

    const int64_t now = g_get_real_time();
    g_auto(GStrv) lines = g_strsplit(script, "\n", 0);
    for (char **line = lines; *line; line++)
        play_line(state, *line);
    for (g_hash_table_iter_init(&each, state); g_hash_table_iter_next(&each, NULL, &setting);)
        advance(setting, now);
    return state;
}

const char *script_text(GHashTable *state, const char *name)
{
    const struct setting *setting = g_hash_table_lookup(state, name);

    return setting && setting->text ? setting->text : "";
}

uint64_t script_number(GHashTable *state, const char *name)
{
    const struct setting *setting = g_hash_table_lookup(state, name);

    return setting ? setting->number : 0;
}

bool script_says(GHashTable *state, const char *name, const char *text)
{
    return g_str_equal(script_text(state, name), text);
}

void script_log(const char *request)
{
    g_autofree char *path = g_build_filename(getenv("FAKE_HOST"), "requests", NULL);
    FILE *log = fopen(path, "ae");

    if (!log)
        g_error("fake host: cannot write %s", path);
    fprintf(log, "%s\n", request);
    fclose(log);
}
