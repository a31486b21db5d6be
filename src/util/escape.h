/* Other people's text, made safe as one part of an instance name. */
#pragma once

#include <glib.h>

/* Percent-encodes space, comma, slash, percent, control characters and invalid UTF-8. */
void escape_append(GString *name, const char *text, size_t length);
