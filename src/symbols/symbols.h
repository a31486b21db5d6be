/* Names the code in an ELF file. It reads local files only, and never asks a debuginfod server. */
#pragma once

#include "symbols/table.h"

/* Where separate debug information may be, besides this process's own /usr/lib/debug. */
struct debug_places {
    int root;         /* the root directory of the file's container, or -1 */
    int directory;    /* the directory that the file is in, or -1 */
    const char *path; /* the file's, below `root` */
};

/*
 * The functions of the file that `fd` is open on, by file offset. They come from its symbol tables
 * and from a debug file with the same build ID, or without one, the same checksum. With `build_id`
 * (in hexadecimal; may be NULL or empty), a file that has another is refused.
 */
struct table *symbols_read(int fd, const struct debug_places *places, const char *build_id,
                           GError **error);

/* The same by path. It refuses what is not a regular file. */
struct table *symbols_open(const char *path, const char *build_id, GError **error);

/* As symbols_open, but by address, so that it may be a debug file on its own. NULL on any failure.
 */
struct table *symbols_by_address(const char *path, const char *build_id);

/* The demangled name of the function at `offset`, or NULL. It is hostile text; free it. */
char *symbols_name(const struct table *table, uint64_t offset);
