/* A section of hwperf.conf, as a table of keys that fill in a struct of settings. */
#pragma once

#include "plan/ini.h"

#include <stdint.h>
#include <sys/types.h>

#define NO_GROUP ((gid_t)-1)

struct key;

/* `field` is at the key's offset in the settings. The value is never empty. */
typedef bool key_setter(void *field, const struct key *key, const struct setting *setting,
                        GError **error);

struct key {
    const char *name; /* NULL for any other */
    key_setter *set;
    size_t offset;
    uint64_t least, most; /* for numbers */
};

struct section {
    const char *name;
    const struct key *keys; /* ends with a row that has no setter */
    /* Each key is a name of the user's: it keeps its case, and ERROR_INVALID spoils only its line.
     */
    bool keys_are_names;
    bool names_processors; /* its heading may go on with names from perf/processor.c */
    size_t size;           /* of the settings, which begin as zeros */
    void (*init)(void *settings);
    void (*clear)(void *settings);
};

/* A value that can be judged only against a machine. */
struct placed_text {
    char *text; /* NULL if not set; the section frees it */
    unsigned line;
};

/* For a uint32_t, a bool, a gid_t and a struct placed_text. */
key_setter key_set_number, key_set_flag, key_set_group, key_set_text;

bool setting_number(const struct setting *setting, uint64_t least, uint64_t most, uint64_t *number,
                    GError **error);
