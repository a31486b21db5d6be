#include "pmda/log.h"

#include "util/clock.h"

#include <pcp/pmapi.h>

#define BURST 100
#define LINE_PERIOD (10 * SECOND)

struct log_entry {
    int priority;
    char *text;
};

static struct tasks *writers;
static GQueue waiting;
static struct log_entry *in_hand; /* of the one task */

static void write_entry(void *data)
{
    const struct log_entry *entry = data;

    pmNotifyErr(entry->priority, "%s", entry->text);
}

static void write_next(void *unused)
{
    (void)unused;
    do {
        if (in_hand)
            g_free(in_hand->text);
        g_free(in_hand);
        in_hand = g_queue_pop_head(&waiting);
        if (in_hand && writers)
            task_start(writers, write_entry, write_next, in_hand);
        else if (in_hand)
            write_entry(in_hand);
    } while (in_hand && !writers);
}

/* Takes over `text`. */
static void add(int priority, char *text)
{
    g_queue_push_tail(&waiting,
                      g_memdup2(&(struct log_entry){ priority, text }, sizeof(struct log_entry)));
    if (!in_hand)
        write_next(NULL);
}

void log_through(struct tasks *tasks)
{
    writers = tasks;
}

void log_line(int priority, const char *format, ...)
{
    static uint64_t paid_until;
    static unsigned dropped;
    const uint64_t now = clock_now();
    va_list arguments;

    if (paid_until >= now + BURST * LINE_PERIOD) {
        dropped++;
        return;
    }
    paid_until = MAX(paid_until, now) + LINE_PERIOD;

    va_start(arguments, format);
    char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (dropped)
        add(LOG_WARNING, g_strdup_printf("%u lines were left out of this log", dropped));
    dropped = 0;
    add(priority, line);
}
