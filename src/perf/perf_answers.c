#include "perf/perf_answers.h"

#include "perf/perf_process.h"
#include "perf/processor.h"
#include "util/each.h"
#include "util/files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The file's first line is its key. Each other has fields between tabs, of which the first is: */
#define LINE_LISTED 'L'
#define LINE_REFUSAL 'R' /* reason */
#define LINE_FAILURE 'F' /* time, cause, whether perf is missing */
#define LINE_NAME 'N'    /* name, group, description, whether it is asked */
#define LINE_CODE 'C'    /* name, PMU, scale, unit, and each config word */
#define FIELD_LIMIT (5 + CONFIG_WORDS)
#define ENDING "\nend\n" /* so that a file that is cut short has no half of an event */
#define FORMAT "1"
#define FILE_LIMIT ((size_t)64 << 20)

static void name_free(void *data)
{
    struct perf_name *name = data;

    g_clear_pointer(&name->codes, g_array_unref);
    g_free(name);
}

void perf_answers_add_name(struct perf_answers *answers, const struct catalog_entry *entry)
{
    if (g_hash_table_contains(answers->names, entry->spec))
        return;

    char *spec = g_string_chunk_insert(answers->texts, entry->spec);
    const struct perf_name name = { g_string_chunk_insert_const(answers->texts, entry->group),
                                    g_string_chunk_insert(answers->texts, entry->description) };
    g_ptr_array_add(answers->order, spec);
    g_hash_table_insert(answers->names, spec, g_memdup2(&name, sizeof(name)));
}

void perf_answers_add_code(struct perf_answers *answers, const char *name, struct perf_code code)
{
    struct perf_name *known = g_hash_table_lookup(answers->names, name);

    if (!known)
        return;
    known->codes = known->codes ?: g_array_new(FALSE, FALSE, sizeof(code));
    for_each_item(const struct perf_code, earlier, known->codes)
        if (g_str_equal(earlier->pmu, code.pmu))
            return;
    code.pmu = g_string_chunk_insert_const(answers->texts, code.pmu);
    code.unit = g_string_chunk_insert_const(answers->texts, code.unit);
    g_array_append_val(known->codes, code);
}

static void read_line(struct perf_answers *answers, char *line)
{
    const char *fields[FIELD_LIMIT];

    for (unsigned i = 0; i < FIELD_LIMIT; i++)
        fields[i] = strsep(&line, "\t") ?: "";
    if (*fields[0] == LINE_LISTED) {
        answers->is_listed = true;
    } else if (*fields[0] == LINE_REFUSAL) {
        answers->refusal = g_string_chunk_insert(answers->texts, fields[1]);
    } else if (*fields[0] == LINE_FAILURE) {
        answers->failed_at = g_ascii_strtoll(fields[1], NULL, 10);
        answers->failure = g_string_chunk_insert(answers->texts, fields[2]);
        answers->is_missing = *fields[3] == '1';
    } else if (*fields[0] == LINE_NAME) {
        perf_answers_add_name(answers, &(struct catalog_entry){ fields[1], fields[2], fields[3] });
        ((struct perf_name *)g_hash_table_lookup(answers->names, fields[1]))->is_asked =
            *fields[4] == '1';
    } else if (*fields[0] == LINE_CODE) {
        struct perf_code code = { fields[2], .scale = g_ascii_strtod(fields[3], NULL),
                                  .unit = fields[4] };

        for (unsigned word = 0; word < CONFIG_WORDS; word++)
            code.config[word] = g_ascii_strtoull(fields[5 + word], NULL, 16);
        perf_answers_add_code(answers, fields[1], code);
    }
}

/* It decides what root opens. */
static void read_file(struct perf_answers *answers)
{
    struct stat info;
    g_autoptr(GString) text = file_read_bounded(answers->path, FILE_LIMIT, &info, NULL);
    char *rest = text ? text->str : NULL;

    if (!text || info.st_uid != geteuid() || info.st_mode & (S_IWGRP | S_IWOTH) ||
        !g_str_has_suffix(rest, ENDING) || !g_str_equal(strsep(&rest, "\n"), answers->key))
        return;
    while (rest)
        read_line(answers, strsep(&rest, "\n"));
}

static char *digest_of(const GString *text)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA1, text->str, (gssize)text->len);
}

/* Machines of several kinds may share a home directory. */
static void describe_machine(const struct pmus *pmus, GString *out)
{
    g_autofree char *features = file_text("/sys/devices/system/cpu/modalias");
    g_auto(GStrv) environment = perf_process_environment();

    g_string_append_printf(out, "%s\n%s\n", processor_read("").brand, features ?: "");
    for (char **setting = environment; *setting; setting++)
        g_string_append_printf(out, "%s\n", *setting);
    for_each_pointer(const struct pmu, pmu, pmus->all)
        g_string_append_printf(out, "%s\n", pmu->name);
}

/* Some distributions' perf is a script that picks the program by the kernel's release. */
static void describe_software(const char *perf, GString *out)
{
    struct utsname kernel = { 0 };
    struct stat info = { 0 };

    uname(&kernel);
    stat(perf, &info);
    g_string_append_printf(out, FORMAT "\n%s\n%jd %jd\n", kernel.release, (intmax_t)info.st_size,
                           (intmax_t)info.st_mtime);
}

/* Not GLib's, which may ask a directory service. */
static char *cache_directory(void)
{
    const char *chosen = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");

    if (chosen && *chosen == '/')
        return g_strdup(chosen);
    return geteuid() != 0 && home && *home == '/' ? g_build_filename(home, ".cache", NULL)
                                                  : g_strdup("/var/cache");
}

struct perf_answers *perf_answers_load(const char *perf, const struct pmus *pmus)
{
    struct perf_answers *answers = g_new0(struct perf_answers, 1);
    g_autoptr(GString) identity = g_string_new(NULL);
    g_autofree char *directory = cache_directory();

    describe_machine(pmus, identity);

    g_autofree char *machine = digest_of(identity);
    describe_software(perf, identity);
    answers->path = g_strdup_printf("%s/hwperf/perf-%.16s", directory, machine);
    answers->key = digest_of(identity);
    answers->texts = g_string_chunk_new(1 << 16);
    answers->order = g_ptr_array_new();
    answers->names = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, name_free);
    read_file(answers);
    return answers;
}

void perf_answers_free(struct perf_answers *answers)
{
    if (!answers)
        return;
    g_hash_table_unref(answers->names);
    g_ptr_array_unref(answers->order);
    g_string_chunk_free(answers->texts);
    g_free(answers->key);
    g_free(answers->path);
    g_free(answers);
}

static void write_name(const char *spec, const struct perf_name *name, GString *out)
{
    char scale[G_ASCII_DTOSTR_BUF_SIZE];

    g_string_append_printf(out, "%c\t%s\t%s\t%s\t%d\n", LINE_NAME, spec, name->group,
                           name->description, name->is_asked);
    if (!name->codes)
        return;
    for_each_item(const struct perf_code, code, name->codes) {
        g_string_append_printf(out, "%c\t%s\t%s\t%s\t%s", LINE_CODE, spec, code->pmu,
                               g_ascii_dtostr(scale, sizeof(scale), code->scale), code->unit);
        for (unsigned word = 0; word < CONFIG_WORDS; word++)
            g_string_append_printf(out, "\t%" PRIx64, code->config[word]);
        g_string_append_c(out, '\n');
    }
}

bool perf_answers_save(const struct perf_answers *answers)
{
    g_autofree char *directory = g_path_get_dirname(answers->path);
    g_autoptr(GString) text = g_string_new(answers->key);

    g_string_append_printf(text, "\n%c\n", answers->is_listed ? LINE_LISTED : ' ');
    if (answers->refusal)
        g_string_append_printf(text, "%c\t%s\n", LINE_REFUSAL, answers->refusal);
    if (answers->failure)
        g_string_append_printf(text, "%c\t%" PRId64 "\t%s\t%d\n", LINE_FAILURE, answers->failed_at,
                               answers->failure, answers->is_missing);
    for_each_pointer(const char, spec, answers->order)
        write_name(spec, g_hash_table_lookup(answers->names, spec), text);
    g_string_append(text, ENDING);
    return g_mkdir_with_parents(directory, 0755) == 0 &&
           g_file_set_contents_full(answers->path, text->str, (gssize)text->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT, 0644, NULL);
}
