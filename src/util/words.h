/* Sets of short names, written with spaces between them: "core software". */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether the two have a word in common. NULL has none. */
static inline bool words_overlap(const char *some, const char *others)
{
    g_auto(GStrv) left = g_strsplit(some ?: "", " ", -1);
    g_auto(GStrv) right = g_strsplit(others ?: "", " ", -1);

    for (char **word = left; *word; word++)
        if (**word && g_strv_contains((const char *const *)right, *word))
            return true;
    return false;
}
