/* INI text as people really save it, turned into one clean setting at a time. */
#pragma once

#include "util/error.h"

#define LINE_LIMIT 4096

struct setting {
    unsigned line;
    const char *section; /* in lower case; empty before the first heading */
    const char *key;
    const char *value; /* without its comment, surrounding space or quotes */
};

struct ini_listener {
    void (*setting)(const struct setting *setting, void *data);
    void (*bad_line)(unsigned line, const char *cause, void *data);
};

/* Whatever `bytes` holds, every string that the listener gets is UTF-8 with no control bytes. */
void ini_read(const GString *bytes, const struct ini_listener *listener, void *data);
