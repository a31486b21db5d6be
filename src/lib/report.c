#include "lib/report.h"

#include "formats/report.h"
#include "perf/processor.h"
#include "util/each.h"
#include "util/escape.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

struct writer {
    const struct process *process;
    gzFile file;
    GString *line;
};

static void put_word(const struct writer *writer, const char *word)
{
    if (writer->line->len)
        g_string_append_c(writer->line, ' ');
    g_string_append(writer->line, word);
}

static void put_text(const struct writer *writer, const char *text)
{
    if (!*text || g_str_equal(text, REPORT_NOTHING)) {
        put_word(writer, *text ? "%2D" : REPORT_NOTHING);
        return;
    }
    g_string_append_c(writer->line, ' ');
    escape_append(writer->line, text, strlen(text));
}

/* Kept calls make millions of these, and printf would take most of the time. */
static void put_number(const struct writer *writer, uint64_t number)
{
    char digits[24];
    char *first = digits + sizeof(digits);

    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    *--first = ' ';
    g_string_append_len(writer->line, first, digits + sizeof(digits) - first);
}

static void end_line(const struct writer *writer)
{
    g_string_append_c(writer->line, '\n');
    gzwrite(writer->file, writer->line->str, (unsigned)writer->line->len);
    g_string_truncate(writer->line, 0);
}

static void write_info(const struct writer *writer, const char *key, const char *text)
{
    put_word(writer, "info");
    put_word(writer, key);
    put_text(writer, text);
    end_line(writer);
}

static void write_figure(const struct writer *writer, const char *key, uint64_t number)
{
    put_word(writer, "info");
    put_word(writer, key);
    put_number(writer, number);
    end_line(writer);
}

static void write_warning(const struct writer *writer, char *text)
{
    put_word(writer, "warning");
    put_text(writer, text);
    end_line(writer);
    g_free(text);
}

static void write_process(const struct writer *writer)
{
    const struct process *process = writer->process;
    const struct processor processor = processor_read("");
    struct utsname system = { 0 };

    uname(&system);
    write_info(writer, "program", process->arena.memory->header.program);
    write_figure(writer, "pid", (uint64_t)getpid());
    write_info(writer, "host", system.nodename);
    write_info(writer, "kernel", system.release);
    write_info(writer, "cpu", processor.brand);
    write_info(writer, "library", HWPERF_VERSION);
    write_figure(writer, "started", (uint64_t)process->start_date);
    write_figure(writer, "elapsed", clock_now() - process->start);
    write_figure(writer, "threads", process->threads_seen);
    write_figure(writer, "warmup", process->setup->warmup);
    write_figure(writer, "jitter", process->setup->jitter);

    for_each_pointer(const char, complaint, process->setup->complaints)
        write_warning(writer, g_strdup(complaint));
    for_each_pointer(const char, remark, process->setup->remarks)
        write_warning(writer, g_strdup(remark));
    if (process->refused_calls)
        write_warning(writer, g_strdup_printf("%" G_GUINT64_FORMAT " calls are missing: they "
                                              "passed a limit that hwperf(3) gives",
                                              process->refused_calls));
    if (process->calls_are_cut)
        write_warning(writer, g_strdup("there was no room to keep every call; the sums are whole"));
    if (*process->connection.verdict.refusal)
        write_warning(writer,
                      g_strconcat("not in PCP: ", process->connection.verdict.refusal, NULL));
}

static void put_choice(const struct writer *writer, const char *kind, const struct evsel *evsel)
{
    put_word(writer, kind);
    put_text(writer, evsel->spec);
    put_word(writer, unit_name(evsel->event.shape.unit));
    put_word(writer, evsel->user_only ? "user" : "all");
    put_text(writer, evsel->problem ? evsel->problem->message : "");
}

static void write_events(const struct writer *writer)
{
    const struct setup *setup = writer->process->setup;

    for (unsigned i = 0; i < setup->counted_count; i++) {
        put_choice(writer, "event", &setup->counted[i]);
        end_line(writer);
    }
    for (unsigned i = 0; i < setup->sampled_count; i++) {
        put_choice(writer, "sampled", &setup->sampled[i]);
        put_number(writer, setup->sampled[i].period);
        put_number(writer, writer->process->profile.lost[i]);
        put_number(writer, writer->process->profile.throttled[i]);
        end_line(writer);
    }
}

static void put_sums(const struct writer *writer, const uint64_t *sums, uint64_t uncounted)
{
    const unsigned event_count = writer->process->setup->counted_count;
    const size_t width = reading_offset(event_count);

    put_number(writer, sums[0]);
    put_number(writer, sums[width]);
    for (unsigned event = 0; event < event_count; event++) {
        const struct interval whole = interval_from(sums + reading_offset(event));
        uint64_t value = 0;

        for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
            if (process_estimate(writer->process, sums + extent * width, uncounted, event, &value))
                put_number(writer, value);
            else
                put_word(writer, REPORT_NOTHING);
        if (uncounted >> event & 1)
            put_word(writer, REPORT_NOTHING);
        else if (whole.running == whole.enabled)
            put_number(writer, REPORT_WHOLE_SHARE);
        else
            put_number(writer,
                       (uint64_t)((fixed_point)whole.running * REPORT_WHOLE_SHARE / whole.enabled));
    }
}

static void write_regions(const struct writer *writer)
{
    const struct process *process = writer->process;
    g_autofree struct row *sum = g_malloc(row_size(process->setup->counted_count));

    for_each_pointer(const struct hwperf_region, region, process->arena.regions) {
        process_sum(process, region, sum);
        put_word(writer, "region");
        put_text(writer, region->name);
        put_number(writer, sum->calls);
        put_number(writer, sum->mismatches);
        put_sums(writer, sum->sums, sum->uncounted);
        end_line(writer);
    }
}

static void write_samples(const struct writer *writer, const struct profile *profile)
{
    GHashTableIter sites;

    for_each_pointer(const struct module, module, profile->modules.all) {
        put_word(writer, "module");
        put_text(writer, module->path);
        put_text(writer, module->build_id);
        end_line(writer);
    }
    g_hash_table_iter_init(&sites, profile->sites);
    for (const struct site *site; g_hash_table_iter_next(&sites, (void **)&site, NULL);) {
        put_word(writer, "sample");
        put_number(writer, site->region);
        put_number(writer, site->event + 1);
        if (site->in_kernel)
            put_word(writer, REPORT_KERNEL);
        else
            put_number(writer, site->module);
        put_number(writer, site->offset);
        put_number(writer, site->samples);
        put_number(writer, site->weight);
        end_line(writer);
    }
}

static void write_calls(const struct writer *writer, const struct call_block *block)
{
    const size_t size = call_size(reading_offset(writer->process->setup->counted_count));
    const size_t used = shared_load(block->used);

    for (size_t at = 0; at < used; at += size) {
        const struct call *call = (const void *)(block->calls + at);

        put_word(writer, "call");
        put_number(writer, call->region);
        put_number(writer, call->thread);
        put_number(writer, call->end - writer->process->start);
        put_sums(writer, call->sums, call->uncounted);
        end_line(writer);
    }
}

static void write_all(const struct writer *writer)
{
    put_word(writer, REPORT_MAGIC " " REPORT_VERSION);
    end_line(writer);
    write_process(writer);
    write_events(writer);
    write_regions(writer);
    if (writer->process->setup->sampled_count)
        write_samples(writer, &writer->process->profile);
    for_each_pointer(const struct call_block, block, writer->process->blocks)
        write_calls(writer, block);
    put_word(writer, "end");
    end_line(writer);
}

bool report_write(const struct process *process, int fd, const char *path, GError **error)
{
    /* zlib's "T" is for no compression, and its "1" for the fastest. */
    gzFile file = fd < 0 ? NULL : gzdopen(fd, g_str_has_suffix(path, ".gz") ? "w1" : "wT");
    int cause = errno;
    int code = Z_ERRNO;
    struct hush hush;

    if (file) {
        g_autoptr(GString) line = g_string_new(NULL);

        process_drain(process);
        hush_begin(&hush);
        write_all(&(struct writer){ process, file, line });
        gzerror(file, &code);
        code = gzclose(file) ?: code;
        cause = errno;
        hush_end(&hush);
    } else if (fd >= 0) {
        close(fd);
    }
    return code == Z_OK ||
           fail(error, ERROR_FAILED, "cannot write %s: %s", path, g_strerror(cause));
}
