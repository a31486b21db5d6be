#include "util/nearest.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct nearest nearest_to(const char *typed)
{
    return (struct nearest){ .typed = typed, .distance = 1 + MAX(2, (unsigned)strlen(typed) / 3) };
}

static bool alike(char left, char right)
{
    return g_ascii_tolower(left) == g_ascii_tolower(right);
}

/* Insertions, deletions, changes and swaps of neighbours. Gives up at `limit`. */
static unsigned edits(const char *from, const char *to, unsigned to_length, unsigned limit)
{
    unsigned rows[3][NEAREST_LIMIT] = { { 0 } };
    unsigned i = 1;

    for (unsigned j = 0; j <= to_length; j++)
        rows[0][j] = j;
    for (; from[i - 1]; i++) {
        unsigned *row = rows[i % 3];
        const unsigned *above = rows[(i + 2) % 3];
        const unsigned *two_above = rows[(i + 1) % 3];
        unsigned best = row[0] = i;

        for (unsigned j = 1; j <= to_length; j++) {
            row[j] =
                MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !alike(from[i - 1], to[j - 1]));
            if (i > 1 && j > 1 && alike(from[i - 1], to[j - 2]) && alike(from[i - 2], to[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
            best = MIN(best, row[j]);
        }
        if (best > limit)
            return limit;
    }
    return rows[(i - 1) % 3][to_length];
}

void nearest_consider(struct nearest *nearest, const char *candidate)
{
    const size_t length = strlen(candidate);

    if (length >= NEAREST_LIMIT ||
        labs((long)length - (long)strlen(nearest->typed)) >= (long)nearest->distance)
        return;

    const unsigned distance = edits(nearest->typed, candidate, (unsigned)length, nearest->distance);
    if (distance < nearest->distance && distance < length) {
        nearest->distance = distance;
        g_strlcpy(nearest->name, candidate, sizeof(nearest->name));
    }
}

void nearest_suggest(const struct nearest *nearest, const char *otherwise, GError **error)
{
    if (!error || !*error || (!*nearest->name && !otherwise))
        return;

    g_autofree char *cause = (*error)->message;
    (*error)->message = *nearest->name
                            ? g_strdup_printf("%s; did you mean '%s'?", cause, nearest->name)
                            : g_strdup_printf("%s; %s", cause, otherwise);
}
