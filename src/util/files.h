/* Reading sysfs, and files that someone else may have tampered with. */
#pragma once

#include "util/error.h"

#include <stdint.h>
#include <sys/stat.h>

/* The trimmed text of the file at the formatted path, or NULL. The caller frees it. */
char *file_text(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A directory's entries in natural order (imc_2 before imc_10); empty if it cannot be read. */
GPtrArray *directory_names(const char *format, ...) G_GNUC_PRINTF(1, 2);

/*
 * Reads a regular file of at most `limit` bytes without blocking on a FIFO or a device, and
 * describes in `info` the very file that it read. A missing file is ERROR_UNSUPPORTED.
 */
GString *file_read_bounded(const char *path, size_t limit, struct stat *info, GError **error);

/* The rest of an open file, if that is at most `limit` bytes. `path` is for the error. */
GString *descriptor_read_bounded(int fd, const char *path, size_t limit, GError **error);

/* Parses a whole string as a decimal or 0x-prefixed number. */
bool number_parse(const char *text, uint64_t *number);

/* In /proc/PID/status, the words after "FIELD:", for any field but the first. Free them. */
GStrv status_words(const char *status, const char *field);
