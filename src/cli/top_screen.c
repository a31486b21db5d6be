/* hwperf top on a terminal. */
#include "cli/commands.h"
#include "cli/top_session.h"
#include "util/deadline.h"

#include <curses.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define JUMP 3600 /* seconds */
#define SHORTEST_STEP 0.25
#define LONGEST_STEP 86400

struct screen {
    struct top_session *session;
    unsigned first_row;
    unsigned page_rows; /* as last drawn */
    char *notice;       /* in place of the keys, until the next one */
};

static attr_t attributes[STYLE_COUNT] = {
    [STYLE_STRONG] = A_BOLD,
    [STYLE_FAINT] = A_DIM,
    [STYLE_HEADING] = A_REVERSE,
    [STYLE_CHOSEN] = A_REVERSE | A_BOLD | A_UNDERLINE,
};

static void use_colours(void)
{
    static const short colours[STYLE_COUNT] = {
        [STYLE_GREEN] = COLOR_GREEN, [STYLE_YELLOW] = COLOR_YELLOW,   [STYLE_RED] = COLOR_RED,
        [STYLE_BLUE] = COLOR_BLUE,   [STYLE_MAGENTA] = COLOR_MAGENTA, [STYLE_CYAN] = COLOR_CYAN,
    };

    if (*(g_getenv("NO_COLOR") ?: "") || !has_colors() || start_color() == ERR ||
        use_default_colors() == ERR)
        return;
    for (int style = STYLE_GREEN; style < STYLE_COUNT; style++) {
        init_pair((short)style, colours[style], -1);
        attributes[style] = (attr_t)COLOR_PAIR(style);
    }
}

static void write_to_screen(const struct page *page, enum style style, const char *text)
{
    wattr_set(stdscr, attributes[style], (short)PAIR_NUMBER(attributes[style]), NULL);
    if (text)
        mvaddstr(page->row, page->column, text);
}

static void draw_tabs(struct page *page, enum table_id chosen, const struct table *table,
                      const struct table_layout *layout)
{
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        page_printf(page, id == chosen ? STYLE_CHOSEN : STYLE_PLAIN, " %u %s ", id + 1,
                    table_types[id].title);
        page_put(page, STYLE_PLAIN, " ");
    }
    if (table->rows->len > layout->count)
        page_printf(page, STYLE_FAINT, " %u-%u of %u", layout->first + 1,
                    layout->first + layout->count, table->rows->len);
    page_end_line(page);
}

static void draw_keys(struct page *page, const struct screen *screen)
{
    static const char *const live[] = { "Tab", "table",    "< >", "sort", "r", "reverse",
                                        "+ -", "interval", "q",   "quit", "~", "marks an estimate",
                                        NULL };
    static const char *const replay[] = { "Left Right", "step", "[ ]",  "hour", "g",
                                          "go to",      "+ -",  "zoom", "Tab",  "table",
                                          "< >",        "sort", "q",    "quit", NULL };

    page->row = page->height - 1;
    wmove(stdscr, page->row, 0);
    wclrtoeol(stdscr);
    if (screen->notice) {
        page_put(page, STYLE_YELLOW, screen->notice);
        return;
    }
    for (const char *const *key = screen->session->client.is_archive ? replay : live; *key;
         key += 2) {
        page_put(page, STYLE_STRONG, key[0]);
        page_printf(page, STYLE_FAINT, " %s  ", key[1]);
    }
}

static void draw(struct screen *screen)
{
    struct top_session *session = screen->session;
    const enum table_id id = session->table;
    const struct table *table = &session->tables[id];
    struct page page = { COLS, LINES, g_get_charset(NULL), write_to_screen };

    werase(stdscr);
    draw_machine(&page, session->readings, &session->machine);
    if (readings_have_step(session->readings)) {
        struct table_layout layout = session_sort(session, id);

        page_end_line(&page);
        /* The tabs, the heading and the keys take a line each. */
        layout.count = screen->page_rows = (unsigned)MAX(page.height - page.row - 3, 1);
        layout.first = screen->first_row =
            MIN(screen->first_row, table->rows->len - MIN(table->rows->len, layout.count));
        draw_tabs(&page, id, table, &layout);
        if (!session->is_catching_up)
            draw_table(&page, table, &layout);
    }
    draw_keys(&page, screen);
    wrefresh(stdscr);
}

static void sort_by_neighbour(struct top_session *session, int direction)
{
    const enum table_id id = session->table;
    const unsigned columns = session->tables[id].columns;
    const int column = session_sort(session, id).sorted_by;

    /* Past either end they give -1, which is BY_NAME. */
    session->sorted_by[id] = (direction > 0 ? g_bit_nth_lsf : g_bit_nth_msf)(columns, column);
}

static void go_to_time(struct screen *screen)
{
    g_autoptr(GError) error = NULL;
    char answer[64] = "";
    double time = 0;

    screen->notice = g_strdup("Go to (03:00, or -10min from the end): ");
    draw(screen);
    g_clear_pointer(&screen->notice, g_free);
    echo();
    curs_set(1);
    wtimeout(stdscr, -1);
    wgetnstr(stdscr, answer, sizeof(answer) - 1);
    curs_set(0);
    noecho();

    const bool is_clock_time = strchr(g_strstrip(answer), ':') && *answer != '@';
    g_autofree char *text = g_strconcat(is_clock_time ? "@" : "", answer, NULL);
    if (*answer && client_parse_time(&screen->session->client, text, screen->session->readings->end,
                                     &time, &error))
        session_jump(screen->session, time);
    screen->notice = error ? g_strdup(error->message) : NULL;
}

static void on_archive_key(struct screen *screen, int key)
{
    struct top_session *session = screen->session;
    const double start = session->readings->start;

    if (key == KEY_RIGHT || key == ' ')
        screen->notice = session_step(session) ? NULL : g_strdup("This is the archive's end.");
    else if (key == KEY_LEFT)
        session_step_back(session);
    else if (key == '[' || key == ']')
        session_jump(session, key == '[' ? start - JUMP : start + JUMP);
    else if (key == KEY_HOME || key == KEY_END)
        session_jump(session, key == KEY_HOME ? session->client.start : session->client.end);
    else if (key == 'g')
        go_to_time(screen);
}

static void change_interval(struct screen *screen, double factor)
{
    struct top_session *session = screen->session;

    session->interval = CLAMP(factor * MAX(session->interval, session->readings->period),
                              SHORTEST_STEP, LONGEST_STEP);
    if (session->client.is_archive) {
        session_jump(session, session->readings->start);
    } else {
        screen->notice = g_strdup_printf("The interval is %g s.", session->interval);
        session_hurry(session);
    }
}

static void on_key(struct screen *screen, int key)
{
    struct top_session *session = screen->session;
    const unsigned distance = key == KEY_UP || key == KEY_DOWN ? 1 : screen->page_rows;

    g_clear_pointer(&screen->notice, g_free);
    if (key == '\t' || (key >= '1' && key < '1' + TABLE_COUNT)) {
        session_choose_table(session, key == '\t' ? (session->table + 1) % TABLE_COUNT
                                                  : (enum table_id)(key - '1'));
        screen->first_row = 0;
    } else if (key == '<' || key == '>') {
        sort_by_neighbour(session, key == '>' ? 1 : -1);
    } else if (key == 'r') {
        session->is_reversed = !session->is_reversed;
    } else if (key == '+' || key == '-') {
        change_interval(screen, key == '+' ? 2 : 0.5);
    } else if (key == KEY_DOWN || key == KEY_NPAGE) {
        screen->first_row += distance;
    } else if (key == KEY_UP || key == KEY_PPAGE) {
        screen->first_row -= MIN(screen->first_row, distance);
    } else if (session->client.is_archive) {
        on_archive_key(screen, key);
    }
}

/* A terminal that has gone gives errors at once, and for ever. */
static bool has_hung_up(void)
{
    struct pollfd terminal = { STDIN_FILENO };

    return poll(&terminal, 1, 0) > 0;
}

int top_interact(struct top_session *session)
{
    const bool is_archive = session->client.is_archive;
    struct screen screen = { session };

    if (is_archive && !session_step(session))
        return command_fail(TOO_FEW_SAMPLES);
    /* -S is only where the keys begin. */
    session->client.start = session->client.first;

    SCREEN *terminal = newterm(NULL, stdout, stdin);
    if (!terminal)
        return command_fail("TERM does not name a known terminal; -b prints plain text");
    /* Until it has been suspended once, ncurses 6.4 writes at each move of the cursor. */
    endwin();
    doupdate();
    typeahead(-1);
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    use_colours();
    session_hurry(session);
    for (int key = ERR; key != 'q' && session->steps && !has_hung_up();) {
        draw(&screen);
        wtimeout(stdscr, is_archive ? -1 : milliseconds_until(session->due_at));
        key = wgetch(stdscr);
        if (key != ERR)
            on_key(&screen, key);
        if (!is_archive && clock_now() >= session->due_at) {
            session->steps -= session->steps != UINT_MAX && readings_have_step(session->readings);
            session_step(session);
        }
    }
    endwin();
    delscreen(terminal);
    g_free(screen.notice);
    return EXIT_SUCCESS;
}
