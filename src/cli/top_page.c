#include "cli/top_page.h"

#include <string.h>

/* Controls that reorder or hide text are not printable either. The caller frees it. */
static char *printable(const struct page *page, const char *text)
{
    size_t plain = 0;

    while (g_ascii_isprint(text[plain]))
        plain++;
    if (!text[plain])
        return g_memdup2(text, plain + 1);

    GString *safe = g_string_new(NULL);
    while (*text) {
        const gunichar character = g_utf8_get_char_validated(text, -1);
        const bool is_valid = g_unichar_validate(character);
        const bool is_shown =
            is_valid && g_unichar_isprint(character) && !g_unichar_iszerowidth(character) &&
            (character < 0x80 || (page->is_utf8 && !g_unichar_isspace(character)));

        g_string_append_unichar(safe, is_shown ? character : '?');
        text = is_valid ? g_utf8_next_char(text) : text + 1;
    }
    return g_string_free(safe, FALSE);
}

static int width_at(const char *safe)
{
    return 1 + ((unsigned char)*safe >= 0x80 && g_unichar_iswide(g_utf8_get_char(safe)));
}

/* The end of as much as fits in *room columns, which it lowers by what that takes. */
static char *fit(char *safe, int *room)
{
    for (; *safe && width_at(safe) <= *room; safe = g_utf8_next_char(safe))
        *room -= width_at(safe);
    return safe;
}

int page_measure(const struct page *page, const char *text)
{
    g_autofree char *safe = printable(page, text);
    int room = INT_MAX;

    fit(safe, &room);
    return INT_MAX - room;
}

void page_put(struct page *page, enum style style, const char *text)
{
    g_autofree char *safe = printable(page, text);
    int room = page->width - page->column;

    *fit(safe, &room) = '\0';
    if (page->row < page->height && *safe)
        page->write(page, style, safe);
    page->column = page->width - room;
}

void page_printf(struct page *page, enum style style, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    page_put(page, style, text);
}

void page_repeat(struct page *page, enum style style, const char *text, int count)
{
    g_autoptr(GString) all = g_string_new(NULL);

    for (int i = 0; i < count; i++)
        g_string_append(all, text);
    page_put(page, style, all->str);
}

void page_put_cell(struct page *page, enum style style, const char *text, int width)
{
    const char *ellipsis = page->is_utf8 ? "…" : "..";
    const int end = page->column + width;
    g_autofree char *safe = printable(page, text);
    const int length = page_measure(page, safe);
    const char *rest = safe;

    if (length > width) {
        const int kept = MAX(0, width - page_measure(page, ellipsis));
        int head_room = kept / 2;
        int dropped = length - (kept - kept / 2);
        char *tail = fit(safe, &dropped);
        g_autofree char *head = g_strndup(safe, (size_t)(fit(safe, &head_room) - safe));

        page_printf(page, style, "%s%s", head, ellipsis);
        rest = dropped && *tail ? g_utf8_next_char(tail) : tail;
    }
    page_put(page, style, rest);
    page_repeat(page, style, " ", end - page->column);
}

void page_wrap(struct page *page, enum style style, const char *text, int most)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);

    for (char **word = words; *word; word++) {
        const bool is_first = word == words;

        if (!is_first && page->column + 1 + page_measure(page, *word) > page->width && --most > 0) {
            page_end_line(page);
            page_put(page, style, " ");
        }
        page_printf(page, style, "%s%s", is_first ? "" : " ", *word);
    }
    page_end_line(page);
}

void page_end_line(struct page *page)
{
    if (page->row < page->height)
        page->write(page, STYLE_PLAIN, NULL);
    page->row++;
    page->column = 0;
}
