#include "formats/journal.h"

#include "util/each.h"

#include <string.h>

struct printer {
    const struct journal_header *header;
    const GPtrArray *records;
    struct report_writer *writer;
    uint64_t alive_at; /* the last sign of life */
};

/* The parts that are of fixed size all fit one cache line. */
static bool is_well_formed(const struct record *record, uint64_t event_count)
{
    if (record->kind == RECORD_PATH)
        return record->size >= sizeof(struct path_record) + sums_size(event_count);
    if (record->kind == RECORD_CALLS)
        return shared_load(((const struct calls_record *)record)->used) <=
               record->size - sizeof(struct calls_record);
    if (record->kind == RECORD_HEAD || record->kind == RECORD_REGION ||
        record->kind == RECORD_MODULE)
        return memcmp((const char *)record + record->size - 2, "\0", 2) == 0;
    return true;
}

bool journal_scan(const void *bytes, size_t size, uint64_t event_count, GPtrArray *records)
{
    for (size_t at = 0; size - at >= CACHE_LINE;) {
        const struct record *record = (const void *)((const char *)bytes + at);

        if (record->kind == RECORD_NONE)
            return true;
        if (!record->size || record->size % CACHE_LINE || record->size > size - at ||
            !is_well_formed(record, event_count))
            return false;
        g_ptr_array_add(records, (void *)record);
        at += record->size;
    }
    return false;
}

void path_record_add(struct path_record *sum, const struct path_record *path, uint64_t event_count)
{
    sum->calls += shared_load(path->calls);
    sum->uncounted |= shared_load(path->uncounted);
    for (size_t i = 0; i < EXTENT_COUNT * reading_offset(event_count); i++)
        sum->sums[i] += shared_load(path->sums[i]);
}

bool journal_estimate(const struct journal_header *header, const uint64_t *reading,
                      uint64_t uncounted, unsigned event, uint64_t *value)
{
    const double scale = header->scales[event];
    struct tally tally = { 0 };

    if (uncounted >> event & 1 || !scale_is_valid(scale))
        return false;
    tally_add(&tally, interval_from(reading + reading_offset(event)), fixed_point_from(scale));
    *value = tally_total(&tally);
    return tally_is_estimate(&tally);
}

static void put_sums(const struct printer *printer, const uint64_t *sums, uint64_t uncounted)
{
    const size_t width = reading_offset(printer->header->event_count);
    struct report_writer *writer = printer->writer;

    writer_put_number(writer, sums[0]);
    writer_put_number(writer, sums[width]);
    for (unsigned event = 0; event < printer->header->event_count; event++) {
        const struct interval whole = interval_from(sums + reading_offset(event));
        uint64_t value = 0;

        for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
            if (journal_estimate(printer->header, sums + extent * width, uncounted, event, &value))
                writer_put_number(writer, value);
            else
                writer_put_word(writer, REPORT_NOTHING);
        if (uncounted >> event & 1)
            writer_put_word(writer, REPORT_NOTHING);
        else if (whole.running >= whole.enabled)
            writer_put_number(writer, REPORT_WHOLE_SHARE);
        else
            writer_put_number(writer, (uint64_t)((fixed_point)whole.running * REPORT_WHOLE_SHARE /
                                                 whole.enabled));
    }
    writer_end_line(writer);
}

static struct path_record *new_sum(const struct printer *printer)
{
    return g_malloc0(sizeof(struct path_record) + sums_size(printer->header->event_count));
}

static void print_regions(const struct printer *printer)
{
    g_autoptr(GPtrArray) sums = g_ptr_array_new_with_free_func(g_free);
    unsigned printed = 0;

    for_each_pointer(const struct path_record, path, printer->records) {
        if (path->record.kind == RECORD_REGION)
            g_ptr_array_add(sums, new_sum(printer));
        else if (path->record.kind == RECORD_PATH && path->region - 1 < sums->len)
            path_record_add(sums->pdata[path->region - 1], path, printer->header->event_count);
    }
    for_each_pointer(const struct region_record, region, printer->records) {
        if (region->record.kind != RECORD_REGION)
            continue;

        const struct path_record *sum = sums->pdata[printed++];
        writer_begin_line(printer->writer, "region");
        writer_put_text(printer->writer, region->name);
        writer_put_number(printer->writer, sum->calls);
        writer_put_number(printer->writer, region->mismatches);
        put_sums(printer, sum->sums, sum->uncounted);
    }
}

static void print_path(const struct printer *printer, const struct path_record *path)
{
    g_autofree struct path_record *copy = new_sum(printer);
    const int64_t changed_at = shared_load(path->changed_at);
    const uint64_t opened_at = changed_at < 0 ? -(uint64_t)changed_at : 0;
    struct report_writer *writer = printer->writer;

    path_record_add(copy, path, printer->header->event_count);
    writer_begin_line(writer, "path");
    writer_put_number(writer, path->region);
    writer_put_number(writer, path->thread);
    if (path->parent == PATH_UNPLACED)
        writer_put_word(writer, REPORT_NOTHING);
    else
        writer_put_number(writer, path->parent);
    writer_put_number(writer, copy->calls);
    if (opened_at)
        writer_put_number(writer, printer->alive_at - MIN(opened_at, printer->alive_at));
    else
        writer_put_word(writer, REPORT_NOTHING);
    put_sums(printer, copy->sums, copy->uncounted);
}

static void print_module(struct report_writer *writer, const struct module_record *module)
{
    writer_begin_line(writer, "module");
    writer_put_text(writer, module->texts);
    writer_put_text(writer, module->texts + strlen(module->texts) + 1);
    writer_end_line(writer);
}

static void print_site(struct report_writer *writer, const struct site *site)
{
    writer_begin_line(writer, "sample");
    writer_put_number(writer, site->region);
    writer_put_number(writer, site->event + 1);
    if (site->in_kernel)
        writer_put_word(writer, REPORT_KERNEL);
    else
        writer_put_number(writer, site->module);
    writer_put_number(writer, site->offset);
    writer_put_number(writer, site->samples);
    writer_put_number(writer, site->weight);
    writer_end_line(writer);
}

static void print_calls(const struct printer *printer, const struct calls_record *block)
{
    const size_t size = sizeof(struct call) + sums_size(printer->header->event_count);
    const size_t used = shared_load(block->used);

    for (size_t at = 0; at + size <= used; at += size) {
        const struct call *call = (const void *)(block->calls + at);

        writer_begin_line(printer->writer, "call");
        writer_put_number(printer->writer, call->region);
        writer_put_number(printer->writer, call->thread);
        writer_put_number(printer->writer, call->end - printer->header->start);
        put_sums(printer, call->sums, call->uncounted);
    }
}

static uint64_t last_sign_of_life(const struct journal_header *header, const GPtrArray *records)
{
    uint64_t last = MAX(header->alive_at, header->start);

    for_each_pointer(const struct path_record, path, records) {
        const int64_t at = path->record.kind == RECORD_PATH ? shared_load(path->changed_at) : 0;

        last = MAX(last, at < 0 ? -(uint64_t)at : (uint64_t)at);
    }
    return last;
}

static void print_recorded_head(const struct printer *printer)
{
    const struct head_record *latest = NULL;

    for_each_pointer(const struct head_record, head, printer->records)
        if (head->record.kind == RECORD_HEAD && head->serial > (latest ? latest->serial : 0))
            latest = head;
    g_string_append(printer->writer->text, latest ? latest->text : "");
    writer_add_figure(printer->writer, "unfinished", 1);
    if (printer->header->gaps == (GAP_COPIED | GAP_NO_ROOM))
        writer_add_warning(
            printer->writer,
            "a process could not go on writing its file, so all that it counted later is missing");
    else if (printer->header->gaps & GAP_COPIED)
        writer_add_warning(printer->writer,
                           "a process did not map its file; if it is running, or was killed with "
                           "its keeper, up to a second of its last calls is missing");
    else if (printer->header->gaps & GAP_NO_ROOM)
        writer_add_warning(printer->writer, "a process could not enlarge its file, so the regions, "
                                            "threads and samples that came later are missing");
}

void journal_print(const struct journal_header *header, const GPtrArray *records, const char *head,
                   struct report_writer *writer)
{
    const struct printer printer = { header, records, writer, last_sign_of_life(header, records) };

    g_string_append(writer->text, REPORT_MAGIC " " REPORT_VERSION "\n");
    writer_add_figure(writer, "elapsed", printer.alive_at - header->start);
    if (head)
        g_string_append(writer->text, head);
    else
        print_recorded_head(&printer);
    print_regions(&printer);
    for_each_pointer(const struct record, record, records) {
        if (record->kind == RECORD_PATH)
            print_path(&printer, (const struct path_record *)record);
        else if (record->kind == RECORD_MODULE)
            print_module(writer, (const struct module_record *)record);
        else if (record->kind == RECORD_SITE)
            print_site(writer, (const struct site *)record);
        else if (record->kind == RECORD_CALLS)
            print_calls(&printer, (const struct calls_record *)record);
    }
    writer_begin_line(writer, "end");
    writer_end_line(writer);
}
