#include "cli/report_data.h"

#include "cli/report_tree.h"
#include "symbols/lines.h"
#include "symbols/symbols.h"
#include "util/each.h"

#include <string.h>
#include <sys/stat.h>

/* clang-format off */
#define FIELD(key, is_text) { #key, offsetof(struct report_process, key), is_text }
/* clang-format on */

const struct process_field process_fields[] = {
    FIELD(program, true),
    FIELD(pid, false),
    FIELD(host, true),
    FIELD(kernel, true),
    FIELD(cpu, true),
    FIELD(started, false),
    FIELD(elapsed, false),
    FIELD(threads, false),
    FIELD(warmup, false),
    FIELD(jitter, false),
    FIELD(started_ns, false),
    FIELD(run, true),
    FIELD(rank, false),
    FIELD(ranks, false),
    FIELD(unfinished, false),
    FIELD(launched, false),
    { 0 },
};

static void region_free(void *data)
{
    struct report_region *region = data;

    g_free(region->measure.amounts);
    g_free(region);
}

static void module_free(void *data)
{
    struct report_module *module = data;

    g_clear_pointer(&module->symbols, table_free);
    g_clear_pointer(&module->lines, lines_free);
    g_free(module);
}

static void call_clear(void *call)
{
    g_free(((struct report_call *)call)->measure.amounts);
}

static void part_clear(void *part)
{
    g_free(((struct report_part *)part)->measure.amounts);
}

static GArray *array_if(bool is_wanted, unsigned item_size, GDestroyNotify clear)
{
    GArray *array = is_wanted ? g_array_new(FALSE, FALSE, item_size) : NULL;

    if (array)
        g_array_set_clear_func(array, clear);
    return array;
}

struct report *report_new(unsigned details)
{
    struct report *report = g_new(struct report, 1);

    *report = (struct report){
        .texts = g_string_chunk_new(1 << 16),
        .processes = g_array_new(FALSE, FALSE, sizeof(struct report_process)),
        .warnings = g_ptr_array_new(),
        .counted = g_ptr_array_new_with_free_func(g_free),
        .sampled = g_ptr_array_new_with_free_func(g_free),
        .regions = g_ptr_array_new_with_free_func(region_free),
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_free),
        .samples = g_array_new(FALSE, FALSE, sizeof(struct report_sample)),
        .calls = array_if(details & WITH_CALLS, sizeof(struct report_call), call_clear),
        .parts = { array_if(details & WITH_PROCESSES, sizeof(struct report_part), part_clear),
                   array_if(details & WITH_THREADS, sizeof(struct report_part), part_clear) },
        .empty_files = g_ptr_array_new(),
        .launches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .relaunched = g_hash_table_new(g_str_hash, g_str_equal),
        .runs = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    report_tree_init(report);
    return report;
}

void report_free(struct report *report)
{
    report_tree_clear(report);
    g_ptr_array_unref(report->empty_files);
    g_hash_table_unref(report->relaunched);
    g_hash_table_unref(report->launches);
    g_hash_table_unref(report->runs);
    g_clear_pointer(&report->parts[OVER_THREADS], g_array_unref);
    g_clear_pointer(&report->parts[OVER_PROCESSES], g_array_unref);
    g_clear_pointer(&report->calls, g_array_unref);
    g_array_unref(report->samples);
    g_hash_table_unref(report->modules);
    g_hash_table_unref(report->by_name);
    g_ptr_array_unref(report->regions);
    g_ptr_array_unref(report->sampled);
    g_ptr_array_unref(report->counted);
    g_ptr_array_unref(report->warnings);
    g_array_unref(report->processes);
    g_string_chunk_free(report->texts);
    g_free(report);
}

void report_warn(struct report *report, const char *text)
{
    char *kept = g_string_chunk_insert_const(report->texts, text);

    if (!g_ptr_array_find(report->warnings, kept, NULL))
        g_ptr_array_add(report->warnings, kept);
}

static int earlier_first(const void *left, const void *right)
{
    const struct report_run *one = *(const struct report_run *const *)left;
    const struct report_run *other = *(const struct report_run *const *)right;

    return ORDER(one->started, other->started) ?: strcmp(one->name, other->name);
}

GPtrArray *report_runs(const struct report *report)
{
    GPtrArray *runs = g_ptr_array_new();
    GHashTableIter each;

    g_hash_table_iter_init(&each, report->runs);
    for (void *run; g_hash_table_iter_next(&each, NULL, &run);)
        g_ptr_array_add(runs, run);
    g_ptr_array_sort(runs, earlier_first);
    return runs;
}

static void load_symbols(struct report *report, struct report_module *module)
{
    g_autoptr(GError) error = NULL;
    struct stat file;

    module->tried = true;
    if (*module->path != '/')
        return;
    if (!*module->build_id && stat(module->path, &file) == 0 &&
        (uint64_t)file.st_mtime > module->started)
        error_set(&error, ERROR_FAILED, "it has changed since the run");
    else
        module->symbols = symbols_open(module->path, module->build_id, &error);
    if (error) {
        g_autofree char *text =
            g_strdup_printf("no symbols for %s: %s", module->path, error->message);

        report_warn(report, text);
    }
}

static unsigned rank_of(const struct report_sample *sample)
{
    return sample->region ? sample->region->rank : UINT_MAX;
}

static int compare_regions(const struct report_sample *one, const struct report_sample *other)
{
    return ORDER(one->event->index, other->event->index) ?: ORDER(rank_of(one), rank_of(other));
}

/* Equal strings have one address. */
static int compare_texts(const char *one, const char *other)
{
    return one == other ? 0 : g_strcmp0(one, other);
}

static int compare_functions(const struct report_sample *one, const struct report_sample *other)
{
    return compare_regions(one, other)
               ?: compare_texts(sample_library(one), sample_library(other))
               ?: compare_texts(one->symbol, other->symbol);
}

static int compare_samples(const void *left, const void *right)
{
    const struct report_sample *one = left;
    const struct report_sample *other = right;

    return compare_functions(one, other) ?: ORDER(one->offset, other->offset);
}

bool samples_share_region(const struct report_sample *one, const struct report_sample *other)
{
    return compare_regions(one, other) == 0;
}

bool samples_share_function(const struct report_sample *one, const struct report_sample *other)
{
    return compare_functions(one, other) == 0;
}

/* `names` has each symbol's demangled name by its address in a table. */
static const char *symbol_at(struct report *report, GHashTable *names, const struct table *symbols,
                             uint64_t offset)
{
    const uint32_t index = symbols ? table_find(symbols, offset) : NO_SYMBOL;

    if (index == NO_SYMBOL)
        return NULL;

    char *name = g_hash_table_lookup(names, table_name(symbols, index));
    if (!name) {
        g_autofree char *demangled = symbols_name(symbols, offset);

        name = g_string_chunk_insert_const(report->texts, demangled);
        g_hash_table_insert(names, (void *)table_name(symbols, index), name);
    }
    return name;
}

void report_name_samples(struct report *report)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    struct report_sample *last = NULL;
    unsigned count = 0;

    for_each_item(struct report_sample, sample, report->samples) {
        if (sample->module && !sample->module->tried)
            load_symbols(report, sample->module);
        if (sample->module)
            sample->symbol = symbol_at(report, names, sample->module->symbols, sample->offset);
    }
    g_array_sort(report->samples, compare_samples);
    for_each_item(const struct report_sample, sample, report->samples) {
        if (last && compare_samples(last, sample) == 0) {
            last->samples += sample->samples;
            last->weight += sample->weight;
        } else {
            last = &g_array_index(report->samples, struct report_sample, count++);
            *last = *sample;
        }
    }
    g_array_set_size(report->samples, count);
}

char *sample_source(const struct report_sample *sample)
{
    struct report_module *module = sample->module;

    /* Having symbols shows that it is the file that ran. */
    if (!module || !module->symbols)
        return NULL;
    if (!module->lines_tried)
        module->lines = lines_open(module->path);
    module->lines_tried = true;
    return module->lines ? lines_find(module->lines, sample->offset) : NULL;
}

const char *sample_library(const struct report_sample *sample)
{
    return sample->module ? sample->module->path : sample->in_kernel ? "[kernel]" : "[unknown]";
}
