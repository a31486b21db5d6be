/* Lines of styled text, for a terminal or a file. Nothing that is not printable gets through. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_HEADING,
    STYLE_CHOSEN,
    STYLE_GREEN,
    STYLE_YELLOW,
    STYLE_RED,
    STYLE_BLUE,
    STYLE_MAGENTA,
    STYLE_CYAN,
    STYLE_COUNT,
};

struct page {
    int width;
    int height; /* INT_MAX for a file */
    bool is_utf8;
    /* Gets text that fits at page.row and page.column; or NULL, at the end of each line. */
    void (*write)(const struct page *page, enum style style, const char *text);
    int row, column;
};

/* The columns that anyone's text takes. */
int page_measure(const struct page *page, const char *text);

/* What does not fit in the line is left out. */
void page_put(struct page *page, enum style style, const char *text);
void page_printf(struct page *page, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void page_repeat(struct page *page, enum style style, const char *text, int count);

/* In exactly `width` columns, from the left. Text that is too long loses its middle. */
void page_put_cell(struct page *page, enum style style, const char *text, int width);

/* Ends the line, after as many as `most` lines of whole words. */
void page_wrap(struct page *page, enum style style, const char *text, int most);

void page_end_line(struct page *page);
