/* Gets reports' lines to the parser, from directories, files and journals. */
#include "cli/report_parser.h"
#include "formats/journal.h"
#include "util/clock.h"
#include "util/descriptors.h"
#include "util/each.h"
#include "util/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#include <zlib.h>

#define LINE_LIMIT 65536
#define READ_STEP (1U << 20)
#define LAST_COPY_WAIT (500 * MILLISECOND)
#define JOURNAL_LIMIT ((uint64_t)3 << 30)

struct translation {
    struct parser *parser;
    GError *error;
};

static void parse_printed(GString *text, void *data)
{
    struct translation *translation = data;

    for (char *line = text->str; *line && !translation->error;) {
        const size_t length = strcspn(line, "\n") + 1;
        char *next = line + MIN(length, strlen(line));

        parser_take_line(translation->parser, line, &translation->error);
        line = next;
    }
    g_string_truncate(text, 0);
}

/* In steps, so that a size that is only claimed takes no memory. */
static GByteArray *read_up_to(gzFile file, size_t size)
{
    GByteArray *bytes = g_byte_array_new();

    for (int got = 1; got > 0 && bytes->len < size;) {
        const unsigned before = bytes->len;
        const unsigned step = (unsigned)MIN(size - before, READ_STEP);

        g_byte_array_set_size(bytes, before + step);
        got = gzread(file, bytes->data + before, step);
        g_byte_array_set_size(bytes, before + (unsigned)MAX(got, 0));
    }
    return bytes;
}

/* Its first line has been read. */
static bool parse_journal(struct parser *parser, gzFile file, GError **error)
{
    struct journal_header header;
    const unsigned rest = sizeof(header) - sizeof(header.first_line);

    if (gzread(file, (char *)&header + sizeof(header.first_line), rest) != (int)rest)
        return fail(error, ERROR_INVALID, "the report is cut short");
    if (header.byte_order == GUINT64_SWAP_LE_BE(JOURNAL_BYTE_ORDER))
        return fail(error, ERROR_INVALID, "an unfinished report needs a machine of its byte order");
    if (header.byte_order != JOURNAL_BYTE_ORDER || header.event_count > LAYOUT_EVENT_LIMIT ||
        header.size - sizeof(header) > JOURNAL_LIMIT)
        return fail(error, ERROR_INVALID, "the report is damaged");

    g_autoptr(GByteArray) bytes = read_up_to(file, header.size - sizeof(header));
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    /* A running process may have enlarged it since we read the header. */
    if (!journal_scan(bytes->data, bytes->len, header.event_count, records))
        return fail(error, ERROR_INVALID,
                    "the report is cut short or damaged; if its process is running, try again");

    g_autoptr(GString) text = g_string_new(NULL);
    struct translation translation = { parser };
    journal_print(&header, records, NULL,
                  &(struct report_writer){ text, parse_printed, &translation });
    return !translation.error || fail_from(error, &translation.error);
}

static bool parse_file(struct parser *parser, gzFile file, const char *path, GError **error)
{
    g_autofree char *line = g_malloc(LINE_LIMIT);
    size_t number = 0;
    int code = Z_OK;

    /* A journal whose first page has not reached the disk or the server is as good as empty. */
    while (gzgets(file, line, LINE_LIMIT) && (number || *line)) {
        number++;
        if (!parser_is_inside(parser) && g_str_equal(line, JOURNAL_FIRST_LINE)
                ? !parse_journal(parser, file, error)
                : !parser_take_line(parser, line, error)) {
            g_prefix_error(error, "%s:%zu: ", path, number);
            return false;
        }
    }

    const char *problem = gzerror(file, &code); /* it begins with the path */
    if (code != Z_OK)
        return fail(error, ERROR_INVALID, "%s", problem);
    return !parser_is_inside(parser) ||
           fail(error, ERROR_INVALID, "%s: the report is cut short", path);
}

static void warn_of_file(struct report *report, const char *text)
{
    report_warn(report, text);
    g_ptr_array_add(report->empty_files, g_string_chunk_insert_const(report->texts, text));
}

/* A keeper makes the last copy just after its process has ended, and holds the lock until then. */
static void await_last_copy(const char *path)
{
    static uint64_t deadline; /* one for all files, since their processes may be running */
    struct journal_header header;
    autoclose int fd =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    if (fd < 0 || pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
        memcmp(header.first_line, JOURNAL_FIRST_LINE, sizeof(header.first_line)) != 0 ||
        !(header.gaps & GAP_COPIED))
        return;
    deadline = deadline ?: clock_now() + LAST_COPY_WAIT;
    while (clock_now() < deadline && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        g_usleep(MILLISECOND / MICROSECOND);
}

static bool read_file(struct report *report, const char *path, GError **error)
{
    await_last_copy(path);

    gzFile file = g_str_equal(path, "-") ? gzdopen(dup(STDIN_FILENO), "r") : gzopen(path, "re");
    if (!file)
        return fail(error, ERROR_FAILED, "%s: %s", path, g_strerror(errno));

    struct parser *parser = parser_new(report);
    const bool done = parse_file(parser, file, path, error);
    if (done && !parser_reports(parser)) {
        g_autofree char *text =
            g_strdup_printf("%s is empty: its program could not write to it, or has yet to", path);

        warn_of_file(report, text);
    }
    parser_free(parser);
    gzclose(file);
    return done;
}

/* It is tried out first, since the part before a fault could not be taken out of the sums. */
static bool read_member(struct report *report, const char *path, GError **error)
{
    g_autoptr(GError) fault = NULL;
    struct report *trial = report_new(report->calls ? WITH_CALLS : 0);
    const bool is_sound = read_file(trial, path, &fault);

    report_free(trial);
    if (is_sound)
        return read_file(report, path, error);

    g_autofree char *text = g_strdup_printf("a file is left out: %s", fault->message);
    warn_of_file(report, text);
    return true;
}

bool report_read(struct report *report, const char *path, GError **error)
{
    if (g_str_equal(path, "-") || !g_file_test(path, G_FILE_TEST_IS_DIR))
        return read_file(report, path, error);

    g_autoptr(GPtrArray) names = directory_names("%s", path);
    bool has_any = false;
    for_each_pointer(const char, name, names) {
        g_autofree char *member = g_build_filename(path, name, NULL);

        if (!g_str_has_suffix(name, REPORT_SUFFIX) && !g_str_has_suffix(name, REPORT_SUFFIX ".gz"))
            continue;
        if (!read_member(report, member, error))
            return false;
        has_any = true;
    }
    return has_any || fail(error, ERROR_INVALID, "%s has no files named *" REPORT_SUFFIX, path);
}
