#include "util/procstatus.h"

#include <string.h>

GStrv status_words(const char *status, const char *field)
{
    /* The kernel escapes line ends in the process's name, so it cannot forge a field. */
    g_autofree char *heading = g_strconcat("\n", field, ":", NULL);
    const char *found = strstr(status, heading);
    const char *start = found ? found + strlen(heading) : "";
    g_autofree char *line = g_strndup(start, strcspn(start, "\n"));

    return g_strsplit_set(g_strstrip(line), " \t", -1);
}
