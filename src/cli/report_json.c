/* The report as one JSON object. Each item is built and printed alone: there may be millions. */
#include "cli/report_print.h"

#include "util/each.h"

#include <jansson.h>
#include <stdio.h>

#define FORMAT (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(7))

struct printer {
    const struct report *report;
    struct ipc_events ipc;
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
                           : number(G_STRUCT_MEMBER(uint64_t, process, field->offset)));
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
    double ratio = 0;

    for (enum extent extent = 0; extent < EXTENT_COUNT; extent++) {
        json_t *values = json_object();

        set(values, "time", number(measure->time[extent]));
        for_each_pointer(const struct report_event, event, printer->report->counted)
            set(values, printer->keys->pdata[event->index],
                measure_value(measure, event, extent, &value) ? number(value) : json_null());
        if (printer->ipc.cycles)
            set(values, "ipc",
                measure_ipc(measure, printer->ipc, extent, &ratio) ? json_real(ratio)
                                                                   : json_null());
        set(object, extent_names[extent], values);
    }
    for_each_pointer(const struct report_event, event, printer->report->counted)
        set(shares, printer->keys->pdata[event->index],
            measure_share(measure, event, &ratio) ? json_real(ratio) : json_null());
    set(object, "counted", shares);
    return object;
}

static json_t *region_json(const struct printer *printer, const struct report_region *region)
{
    json_t *object = json_object();

    set(object, "name", text_or_null(region->name));
    set(object, "calls", number(region->calls));
    set(object, "mismatches", number(region->mismatches));
    return with_measure(printer, object, &region->measure);
}

static json_t *sample_json(const struct report_sample *sample)
{
    json_t *object = json_object();

    set(object, "region", text_or_null(sample->region ? sample->region->name : NULL));
    set(object, "event", text_or_null(sample->event->spec));
    set(object, "symbol", text_or_null(sample->symbol));
    set(object, "library", text_or_null(sample_library(sample)));
    set(object, "offset", sample->module ? number(sample->offset) : json_null());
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

void print_json(const struct report *report)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) buffer = g_string_new(NULL);
    struct printer printer = { report, report_ipc_events(report), keys, buffer };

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
    if (report->calls) {
        begin_list(&printer, "],\n", "calls");
        for_each_item(const struct report_call, call, report->calls)
            print_item(&printer, call_json(&printer, call));
    }
    puts("]}");
}
