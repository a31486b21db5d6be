/* Prose that fits a terminal of 80 columns. */
#pragma once

#include <glib.h>

/*
 * Appends `text` and a newline to `out`, going on from where its last line has got to. Further
 * lines begin at the column `indent`. A word is never split, so that it can still be copied.
 */
void wrap_append(GString *out, const char *text, size_t indent);
