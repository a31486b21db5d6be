#include "pmda/log.h"

#include "util/clock.h"

#include <pcp/pmapi.h>

#define BURST 100
#define LINE_PERIOD (10 * SECOND)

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
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (dropped)
        pmNotifyErr(LOG_WARNING, "%u lines were left out of this log", dropped);
    dropped = 0;
    pmNotifyErr(priority, "%s", line);
}
