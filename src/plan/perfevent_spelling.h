/* How hwperf spells and names the events of a perfevent.conf. */
#pragma once

#include "plan/perfevent.h"

struct speller;

/* It keeps NAMEs unique over the file. The sections must outlast it. */
struct speller *speller_new(const GPtrArray *sections);
void speller_free(struct speller *speller);

struct spelling {
    const struct perfevent_line *line;
    char *name;
    char *spec;          /* these two are NULL if it cannot be carried over, */
    const char *refusal; /* and then this says why */
    unsigned boxes;      /* if the spec stands for this line and those of the other boxes; else 0 */
    bool is_repeat;      /* an earlier line has the same NAME and spec */
};

/* A struct spelling for each of the lines of one heading, which names `processors`. */
GArray *speller_spell(struct speller *speller, const GPtrArray *lines, const char *processors);

/* Whether the spec is counted once for each uncore unit, whatever perfevent was told. */
bool spelling_is_uncore(const struct spelling *spelling);

/* The text as a part of a metric's name, with room for a suffix. The caller frees it. */
char *spelling_name_for(const char *text);
