/* The report as one JSON object. Each item is built and printed alone: there may be millions. */
#include "cli/report_print.h"

#include "cli/report_spread.h"
#include "cli/report_tree.h"
#include "util/each.h"

#include <jansson.h>
#include <stdio.h>

#define FORMAT (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(7))

struct printer {
    const struct report *report;
    GArray *ratios;
    GPtrArray *keys; /* each counted event's SPEC */
    GString *buffer;
    bool list_is_empty;
};

/* JSON cannot hold invalid UTF-8, so such text is percent-encoded. */
static char *valid(const char *text)
{
    if (g_utf8_validate(text, -1, NULL))
        return g_strdup(text);

    GString *out = g_string_new(NULL);
    append_shown(out, text);
    return g_string_free(out, FALSE);
}

static json_t *text_or_null(const char *text)
{
    g_autofree char *checked = text ? valid(text) : NULL;

    return text ? json_string_nocheck(checked) : json_null();
}

static json_t *number(uint64_t value)
{
    return value <= INT64_MAX ? json_integer((json_int_t)value) : json_real((double)value);
}

static json_t *number_or_null(uint64_t value)
{
    return value == NOT_GIVEN ? json_null() : number(value);
}

static json_t *real_or_null(bool known, const double *value)
{
    return known ? json_real(*value) : json_null();
}

static void set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value);
}

static int append_to_buffer(const char *bytes, size_t size, void *buffer)
{
    g_string_append_len(buffer, bytes, (gssize)size);
    return 0;
}

static void begin_list(struct printer *printer, const char *before, const char *key)
{
    printf("%s\"%s\":[", before, key);
    printer->list_is_empty = true;
}

/* Takes over `item`. */
static void print_item(struct printer *printer, json_t *item)
{
    g_string_assign(printer->buffer, printer->list_is_empty ? "\n" : ",\n");
    json_dump_callback(item, append_to_buffer, printer->buffer, FORMAT);
    json_decref(item);
    (void)fputs(printer->buffer->str, stdout);
    printer->list_is_empty = false;
}

static json_t *process_json(const struct report_process *process)
{
    json_t *object = json_object();

    for (const struct process_field *field = process_fields; field->key; field++)
        set(object, field->key,
            field->is_text ? text_or_null(G_STRUCT_MEMBER(char *, process, field->offset))
                           : number_or_null(G_STRUCT_MEMBER(uint64_t, process, field->offset)));
    return object;
}

static json_t *event_json(const struct report_event *event, bool sampled)
{
    json_t *object = json_object();

    set(object, "spec", text_or_null(event->spec));
    set(object, "unit", text_or_null(event->unit));
    set(object, "user_only", json_boolean(event->user_only));
    set(object, "problem", text_or_null(event->problem));
    if (sampled) {
        set(object, "period", number(event->period));
        set(object, "lost", number(event->lost));
        set(object, "throttled", number(event->throttled));
    }
    return object;
}

static json_t *with_measure(const struct printer *printer, json_t *object,
                            const struct measure *measure)
{
    json_t *shares = json_object();
    uint64_t value = 0;
    double real = 0;

    for (enum extent extent = 0; extent < EXTENT_COUNT; extent++) {
        json_t *values = json_object();

        set(values, "time", measure->parts ? number(measure->time[extent]) : json_null());
        for_each_pointer(const struct report_event, event, printer->report->counted)
            set(values, printer->keys->pdata[event->index],
                measure_value(measure, event, extent, &value) ? number(value) : json_null());
        for_each_item(const struct ratio, ratio, printer->ratios)
            set(values, ratio->key,
                real_or_null(measure_ratio(measure, ratio, extent, &real), &real));
        set(object, extent_names[extent], values);
    }
    for_each_pointer(const struct report_event, event, printer->report->counted)
        set(shares, printer->keys->pdata[event->index],
            real_or_null(measure_share(measure, event, &real), &real));
    set(object, "counted", shares);
    return object;
}

static json_t *with_member(const struct printer *printer, json_t *object, unsigned index,
                           uint64_t thread)
{
    const struct report_process *process = report_process(printer->report, index);

    set(object, "host", text_or_null(process->host));
    set(object, "rank", number_or_null(process->rank));
    set(object, "pid", number(process->pid));
    set(object, "thread", number_or_null(thread));
    return object;
}

/* null unless several have called the region. */
static json_t *spread_json(const struct printer *printer, const struct spread *spread)
{
    double imbalance = 0;

    if (spread->count < 2)
        return json_null();

    json_t *object = json_object();
    set(object, "count", number(spread->count));
    set(object, "min", number(spread->least));
    set(object, "mean", number(spread->sum / spread->count));
    set(object, "max", number(spread->most));
    set(object, "imbalance_percent",
        real_or_null(spread_imbalance(spread, &imbalance), &imbalance));
    set(object, "slowest",
        with_member(printer, json_object(), spread->slowest, spread->slowest_thread));
    return object;
}

static void set_open(json_t *object, struct open_calls open)
{
    set(object, "open_calls", number(open.count));
    set(object, "open_time", number(open.time));
}

static json_t *path_json(const struct printer *printer, const struct report_path *path)
{
    json_t *object = json_object();
    double share = 0;
    const bool has_share = path_share(printer->report, path, &share);

    set(object, "path", number(path->number));
    set(object, "parent", number_or_null(path->parent->number ?: NOT_GIVEN));
    set(object, "region", text_or_null(path->region->name));
    set(object, "calls", number_or_null(path->measure.parts ? path->calls : NOT_GIVEN));
    set(object, "percent", real_or_null(has_share, &(double){ 100 * share }));
    set(object, "time_per_call",
        number_or_null(path->calls ? path->measure.time[INCLUSIVE] / path->calls : NOT_GIVEN));
    set_open(object, path->open);
    return with_measure(printer, object, &path->measure);
}

static json_t *part_json(const struct printer *printer, const struct report_part *part)
{
    json_t *object = json_object();

    set(object, "region", text_or_null(part->region->name));
    with_member(printer, object, part->process, part->thread);
    set(object, "thread_time", number(part->longest));
    set(object, "calls", number(part->calls));
    return with_measure(printer, object, &part->measure);
}

static json_t *region_json(const struct printer *printer, const struct report_region *region)
{
    json_t *object = json_object();

    set(object, "name", text_or_null(region->name));
    set(object, "calls", number(region->calls));
    set(object, "mismatches", number(region->mismatches));
    set_open(object, region->open);
    set(object, "over_processes", spread_json(printer, &region->spreads[OVER_PROCESSES]));
    set(object, "over_threads", spread_json(printer, &region->spreads[OVER_THREADS]));
    return with_measure(printer, object, &region->measure);
}

static json_t *sample_json(const struct report_sample *sample)
{
    g_autofree char *source = sample_source(sample);
    json_t *object = json_object();

    set(object, "region", text_or_null(sample->region ? sample->region->name : NULL));
    set(object, "event", text_or_null(sample->event->spec));
    set(object, "symbol", text_or_null(sample->symbol));
    set(object, "library", text_or_null(sample_library(sample)));
    set(object, "offset", sample->module ? number(sample->offset) : json_null());
    set(object, "source", text_or_null(source));
    set(object, "samples", number(sample->samples));
    set(object, "weight", number(sample->weight));
    return object;
}

static json_t *call_json(const struct printer *printer, const struct report_call *call)
{
    json_t *object = json_object();

    set(object, "region", text_or_null(call->region->name));
    set(object, "pid", number(call->pid));
    set(object, "thread", number(call->thread));
    set(object, "end", number(call->end));
    return with_measure(printer, object, &call->measure);
}

static void print_details(struct printer *printer, bool with_tree)
{
    static const char *const keys[SPREAD_LEVELS] = { "by_process", "by_thread" };
    const struct report *report = printer->report;

    if (report->calls) {
        begin_list(printer, "],\n", "calls");
        for_each_item(const struct report_call, call, report->calls)
            print_item(printer, call_json(printer, call));
    }
    for (enum spread_level level = 0; level < SPREAD_LEVELS; level++) {
        if (!report->parts[level])
            continue;
        begin_list(printer, "],\n", keys[level]);
        for_each_item(const struct report_part, part, report->parts[level])
            print_item(printer, part_json(printer, part));
    }
    if (with_tree) {
        g_autoptr(GPtrArray) paths = report_walk_tree(report);

        begin_list(printer, "],\n", "tree");
        for_each_pointer(const struct report_path, path, paths)
            print_item(printer, path_json(printer, path));
    }
}

void print_json(const struct report *report, bool with_tree)
{
    g_autoptr(GArray) ratios = report_ratios(report);
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) buffer = g_string_new(NULL);
    struct printer printer = { report, ratios, keys, buffer };

    begin_list(&printer, "{\"version\":1,\n", "processes");
    for_each_item(const struct report_process, process, report->processes)
        print_item(&printer, process_json(process));
    begin_list(&printer, "],\n", "warnings");
    for_each_pointer(const char, warning, report->warnings)
        print_item(&printer, text_or_null(warning));
    begin_list(&printer, "],\n", "events");
    for_each_pointer(const struct report_event, event, report->counted) {
        g_ptr_array_add(keys, valid(event->spec));
        print_item(&printer, event_json(event, false));
    }
    begin_list(&printer, "],\n", "sampled");
    for_each_pointer(const struct report_event, event, report->sampled)
        print_item(&printer, event_json(event, true));
    begin_list(&printer, "],\n", "regions");
    for_each_pointer(const struct report_region, region, report->regions)
        print_item(&printer, region_json(&printer, region));
    begin_list(&printer, "],\n", "samples");
    for_each_item(const struct report_sample, sample, report->samples)
        print_item(&printer, sample_json(sample));
    print_details(&printer, with_tree);
    puts("]}");
}
