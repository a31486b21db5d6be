/* Reads one file's symbols and outline in a process with no privilege, which may crash or hang. */
#pragma once

#include "profiler/finder.h"

struct loading {
    const char *path;
    bool may_name; /* otherwise the table is empty, and the outline has no build ID */
    bool wants_rules;
    int table, outline; /* the files to write */
};

/* False if they are not to be had within LOAD_PATIENCE. */
bool loader_run(const struct found *file, const struct loading *loading);

/* For a child that parses hostile files. */
void limit_memory(void);

/* False unless all of them were written. */
bool write_bytes(int fd, GBytes *bytes);
