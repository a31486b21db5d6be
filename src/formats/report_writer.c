#include "formats/report_writer.h"

#include "util/escape.h"

#include <string.h>

void writer_begin_line(struct report_writer *writer, const char *kind)
{
    g_string_append(writer->text, kind);
}

void writer_put_word(struct report_writer *writer, const char *word)
{
    g_string_append(g_string_append_c(writer->text, ' '), word);
}

void writer_put_text(struct report_writer *writer, const char *text)
{
    if (!*text || g_str_equal(text, REPORT_NOTHING))
        writer_put_word(writer, *text ? "%2D" : REPORT_NOTHING);
    else
        escape_append(g_string_append_c(writer->text, ' '), text, strlen(text));
}

/* Kept calls make millions of these, and printf would take most of the time. */
void writer_put_number(struct report_writer *writer, uint64_t number)
{
    char digits[24];
    char *first = digits + sizeof(digits);

    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    *--first = ' ';
    g_string_append_len(writer->text, first, digits + sizeof(digits) - first);
}

void writer_end_line(struct report_writer *writer)
{
    g_string_append_c(writer->text, '\n');
    if (writer->flush)
        writer->flush(writer->text, writer->data);
}

void writer_add_info(struct report_writer *writer, const char *key, const char *text)
{
    writer_begin_line(writer, "info");
    writer_put_word(writer, key);
    writer_put_text(writer, text);
    writer_end_line(writer);
}

void writer_add_figure(struct report_writer *writer, const char *key, uint64_t number)
{
    writer_begin_line(writer, "info");
    writer_put_word(writer, key);
    writer_put_number(writer, number);
    writer_end_line(writer);
}

void writer_add_warning(struct report_writer *writer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    writer_begin_line(writer, "warning");
    writer_put_text(writer, text);
    writer_end_line(writer);
}
