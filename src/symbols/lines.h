/* Source lines, from a file's DWARF or that of its separate debug file. It reads local files only.
 */
#pragma once

#include <stdint.h>

struct lines;

/* NULL if there is no such information. Check the file's build ID first, with symbols_open. */
struct lines *lines_open(const char *path);
void lines_free(struct lines *lines);

/* "FILE:LINE" for the code at a file offset, or NULL. It is hostile text; free it. */
char *lines_find(const struct lines *lines, uint64_t offset);
