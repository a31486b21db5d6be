/* Writes the lines of a report of format 1. */
#pragma once

#include "formats/report.h"

#include <glib.h>
#include <stdint.h>

struct report_writer {
    GString *text;
    void (*flush)(GString *text, void *data); /* optional: takes whole lines out of `text` */
    void *data;
};

void writer_begin_line(struct report_writer *writer, const char *kind);
void writer_put_word(struct report_writer *writer, const char *word);
void writer_put_text(struct report_writer *writer, const char *text);
void writer_put_number(struct report_writer *writer, uint64_t number);
void writer_end_line(struct report_writer *writer);

/* Whole lines. */
void writer_add_info(struct report_writer *writer, const char *key, const char *text);
void writer_add_figure(struct report_writer *writer, const char *key, uint64_t number);
void writer_add_warning(struct report_writer *writer, const char *format, ...) G_GNUC_PRINTF(2, 3);
