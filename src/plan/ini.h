/* INI text as people really save it, turned into one clean setting at a time. */
#pragma once

#include "util/error.h"

#define LINE_LIMIT 4096
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* [SECTION QUALIFIER...], in lower case. */
struct heading {
    unsigned line;
    char *section;    /* empty before the first heading */
    char *qualifiers; /* with one space between them; often empty */
};

struct setting {
    unsigned line;
    const struct heading *heading;
    const char *key;
    const char *value;   /* without its comment, surrounding space or quotes */
    const char *comment; /* with the # or ; that begins it, and ? for all but printable ASCII */
};

struct ini_listener {
    void (*heading)(const struct heading *heading, void *data);
    void (*setting)(const struct setting *setting, void *data);
    void (*bad_line)(unsigned line, const char *cause, void *data);
};

/* Whatever `bytes` holds, every string that the listener gets is UTF-8 with no control bytes. */
void ini_read(const GString *bytes, const struct ini_listener *listener, void *data);
