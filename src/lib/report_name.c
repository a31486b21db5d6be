#include "lib/report_name.h"

#include "formats/report.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define DIRECTORY_MODE 0777

char *report_name_anchor(const char *given)
{
    if (g_path_is_absolute(given))
        return g_strdup(given);

    g_autofree char *directory = g_get_current_dir();
    GString *pattern = g_string_new(directory);
    g_string_replace(pattern, "%", "%%", 0);
    g_string_append_printf(pattern, "/%s", given);
    return g_string_free(pattern, FALSE);
}

/* NULL if it is no field's letter. */
static char *field_value(char letter, const struct run *run)
{
    switch (letter) {
    case 'e':
        return g_strdup(program_invocation_short_name);
    case 'h':
        return g_strdup(g_get_host_name());
    case 'j':
        return g_strdup(run->name);
    case 'p':
        return g_strdup_printf("%d", getpid());
    case 'r':
        return g_strdup_printf("%" PRIu64, run->rank == NO_NUMBER ? 0 : run->rank);
    default:
        return NULL;
    }
}

/* Adds the letter of each field to `used`. */
static void expand(GString *name, const char *pattern, const struct run *run, GString *used)
{
    for (const char *at = pattern; *at; at++) {
        g_autofree char *value = *at == '%' ? field_value(at[1], run) : NULL;

        if (value) {
            g_string_append(name, g_strdelimit(value, "/", '_'));
            g_string_append_c(used, *++at);
        } else {
            g_string_append_c(name, *at);
            at += g_str_has_prefix(at, "%%");
        }
    }
}

struct report_name report_name_expand(const char *pattern, const struct run *run)
{
    g_autoptr(GString) used = g_string_new(NULL);
    GString *name = g_string_new(NULL);
    const char *suffix = "";

    expand(name, pattern, run, used);
    if (g_str_has_suffix(name->str, "/") || g_file_test(name->str, G_FILE_TEST_IS_DIR)) {
        expand(name, g_str_has_suffix(name->str, "/") ? "%e.%h.%p" : "/%e.%h.%p", run, used);
        suffix = REPORT_SUFFIX;
    } else if (g_str_has_suffix(name->str, ".gz")) {
        suffix = ".gz";
        g_string_truncate(name, name->len - strlen(suffix));
    }
    if (used->len) {
        g_autofree char *directory = g_path_get_dirname(name->str);

        g_mkdir_with_parents(directory, DIRECTORY_MODE);
    }
    if (run->rank != NO_NUMBER && !strchr(used->str, 'r'))
        g_string_append_printf(name, ".rank%" PRIu64, run->rank);
    return (struct report_name){ g_string_free(name, FALSE), suffix, strchr(used->str, 'p') };
}
