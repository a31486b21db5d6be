#include "cli/report_data.h"

#include "formats/report.h"
#include "perf/generic.h"
#include "symbols/symbols.h"
#include "util/each.h"

#include <linux/perf_event.h>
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
    g_free(module);
}

static void call_clear(void *call)
{
    g_free(((struct report_call *)call)->measure.amounts);
}

struct report *report_new(bool with_calls)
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
        .calls = with_calls ? g_array_new(FALSE, FALSE, sizeof(struct report_call)) : NULL,
    };
    if (with_calls)
        g_array_set_clear_func(report->calls, call_clear);
    return report;
}

void report_free(struct report *report)
{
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

#define ORDER(one, other) (((one) > (other)) - ((one) < (other)))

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

const char *sample_library(const struct report_sample *sample)
{
    return sample->module ? sample->module->path : sample->in_kernel ? "[kernel]" : "[unknown]";
}

bool measure_value(const struct measure *measure, const struct report_event *event,
                   enum extent extent, uint64_t *value)
{
    if (event->index >= measure->amount_count)
        return false;
    *value = measure->amounts[event->index].sums[extent];
    return measure->amounts[event->index].parts[extent] == measure->parts;
}

bool measure_share(const struct measure *measure, const struct report_event *event, double *share)
{
    if (event->index >= measure->amount_count)
        return false;
    *share = (double)measure->amounts[event->index].share / REPORT_WHOLE_SHARE;
    return measure->amounts[event->index].has_share;
}

/* The modifiers of `event`, if it is the kernel's generic event `code`; else NULL. */
static const char *modifiers_if(const struct report_event *event, uint64_t code)
{
    g_autofree char *name = g_strndup(event->spec, strcspn(event->spec, ":"));
    struct encoding encoding;

    return generic_find(name, &encoding) && encoding.type == PERF_TYPE_HARDWARE &&
                   encoding.config[0] == code
               ? event->spec + strlen(name)
               : NULL;
}

struct ipc_events report_ipc_events(const struct report *report)
{
    for_each_pointer(const struct report_event, cycles, report->counted) {
        const char *modifiers = modifiers_if(cycles, PERF_COUNT_HW_CPU_CYCLES);

        if (!modifiers)
            continue;
        for_each_pointer(const struct report_event, other, report->counted)
            if (g_strcmp0(modifiers, modifiers_if(other, PERF_COUNT_HW_INSTRUCTIONS)) == 0)
                return (struct ipc_events){ cycles, other };
    }
    return (struct ipc_events){ 0 };
}

bool measure_ipc(const struct measure *measure, struct ipc_events events, enum extent extent,
                 double *ipc)
{
    uint64_t cycles = 0;
    uint64_t instructions = 0;

    if (!events.cycles || !measure_value(measure, events.cycles, extent, &cycles) || !cycles ||
        !measure_value(measure, events.instructions, extent, &instructions))
        return false;
    *ipc = (double)instructions / (double)cycles;
    return true;
}
