#include "lib/report.h"

#include "util/each.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

static void write_process(struct report_writer *writer, const struct process *process)
{
    struct utsname system = { 0 };

    uname(&system);
    writer_add_info(writer, "run", process->run.name);
    writer_add_info(writer, "program", process->arena.memory->header.program);
    writer_add_figure(writer, "pid", (uint64_t)process->pid);
    if (process->run.rank != NO_NUMBER)
        writer_add_figure(writer, "rank", process->run.rank);
    if (process->run.launched)
        writer_add_figure(writer, "launched", process->run.launched);
    if (process->run.ranks != NO_NUMBER)
        writer_add_figure(writer, "ranks", process->run.ranks);
    writer_add_info(writer, "host", system.nodename);
    writer_add_info(writer, "kernel", system.release);
    writer_add_info(writer, "cpu", setup_processor(process->setup)->brand);
    writer_add_info(writer, "library", HWPERF_VERSION);
    writer_add_figure(writer, "started", process->start_date / SECOND);
    writer_add_figure(writer, "started_ns", process->start_date % SECOND);
    writer_add_figure(writer, "threads", process->threads_seen);
    writer_add_figure(writer, "warmup", process->setup->warmup);
    writer_add_figure(writer, "jitter", process->setup->jitter);
}

static void write_warnings(struct report_writer *writer, const struct process *process)
{
    for_each_pointer(const char, complaint, process->setup->complaints)
        writer_add_warning(writer, "%s", complaint);
    for_each_pointer(const char, remark, process->setup->remarks)
        writer_add_warning(writer, "%s", remark);
    if (process->refused_calls)
        writer_add_warning(
            writer, "%" PRIu64 " calls are missing: they passed a limit that hwperf(3) gives",
            process->refused_calls);
    if (process->calls_are_cut)
        writer_add_warning(writer, "there was no room to keep every call; the sums are whole");
    if (process->tree.merges_threads)
        writer_add_warning(writer, "there were so many threads that later ones are shown as part "
                                   "of those that had ended; the sums are whole");
    if (*process->connection.verdict.refusal)
        writer_add_warning(writer, "not in PCP: %s", process->connection.verdict.refusal);
}

static void put_choice(struct report_writer *writer, const char *kind, const struct evsel *evsel)
{
    writer_begin_line(writer, kind);
    writer_put_text(writer, evsel->spec);
    writer_put_word(writer, unit_name(evsel->event.shape.unit));
    writer_put_word(writer, evsel->user_only ? "user" : "all");
    writer_put_text(writer, evsel->problem ? evsel->problem->message : "");
}

static void write_events(struct report_writer *writer, const struct process *process)
{
    const struct setup *setup = process->setup;

    for (unsigned i = 0; i < setup->counted_count; i++) {
        put_choice(writer, "event", &setup->counted[i]);
        writer_end_line(writer);
    }
    g_string_append(writer->text, setup->recipes->str);
    for (unsigned i = 0; i < setup->sampled_count; i++) {
        put_choice(writer, "sampled", &setup->sampled[i]);
        writer_put_number(writer, setup->sampled[i].period);
        writer_put_number(writer, process->profile.lost[i]);
        writer_put_number(writer, process->profile.throttled[i]);
        writer_end_line(writer);
    }
}

static GString *head_of(const struct process *process)
{
    struct report_writer writer = { g_string_new(NULL) };

    write_process(&writer, process);
    write_warnings(&writer, process);
    write_events(&writer, process);
    return writer.text;
}

void report_refresh(struct process *process)
{
    if (process->report.fd < 0)
        return;

    g_autoptr(GString) head = head_of(process);
    journal_set_head(&process->journal, head);
    process->journal.header->alive_at = clock_now();
}

void report_save(struct process *process)
{
    if (journal_save(&process->journal) || process->is_unsaved)
        return;

    g_autofree char *text = g_strdup_printf("cannot write %s: %s; it is tried again at exit",
                                            process->report.path, g_strerror(errno));
    host_warn(text);
    process->is_unsaved = true;
}

static void flush_to(GString *text, void *file)
{
    gzwrite(file, text->str, (unsigned)text->len);
    g_string_truncate(text, 0);
}

/* Writes to `fd`, which may be -1 with errno set, and closes it. */
static bool write_to(struct process *process, int fd, const char *path, bool is_unfinished,
                     GError **error)
{
    /* zlib's "T" is for no compression, and its "1" for the fastest. */
    gzFile file = fd < 0 ? NULL : gzdopen(fd, g_str_has_suffix(path, ".gz") ? "w1" : "wT");
    int cause = errno;
    int code = Z_ERRNO;
    struct hush hush;

    if (file) {
        g_autoptr(GString) line = g_string_new(NULL);
        g_autoptr(GString) head = head_of(process);
        g_autoptr(GPtrArray) records = journal_records(&process->journal);

        if (is_unfinished)
            writer_add_figure(&(struct report_writer){ head }, "unfinished", 1);
        process->journal.header->alive_at = clock_now();
        hush_begin(&hush);
        journal_print(process->journal.header, records, head->str,
                      &(struct report_writer){ line, flush_to, file });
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

/* Through a draft if it can, so that the journal survives a full disk or a kill meanwhile. */
static bool replace_own(struct process *process, bool is_unfinished, GError **error)
{
    struct report_file *own = &process->report;
    struct report_file draft = report_file_draft(own);

    if (draft.path &&
        !write_to(process, report_file_open(&draft), own->path, is_unfinished, error)) {
        report_file_discard(&draft);
        return false;
    }
    if (draft.path && report_file_commit(own, &draft)) {
        journal_close_file(&process->journal);
        return true;
    }
    return write_to(process,
                    own->is_stream || journal_leave_file(&process->journal) ? report_file_open(own)
                                                                            : -1,
                    own->path, is_unfinished, error);
}

bool report_finish(struct process *process, GError **error)
{
    process_drain(process);
    report_refresh(process);
    /* The program may have made the report's directory since we first tried, or emptied it. */
    return (report_file_exists(&process->report) || process_claim_report(process, error)) &&
           replace_own(process, false, error);
}

bool report_write(struct process *process, const char *path, GError **error)
{
    process_drain(process);
    if (!report_file_is_at(&process->report, path))
        return write_to(process, report_file_create(path), path, false, error);
    /* A journal that has everything stays, since text would miss the counts that follow. */
    report_refresh(process);
    return (journal_save(&process->journal) && process->journal.fd >= 0) ||
           replace_own(process, true, error);
}
