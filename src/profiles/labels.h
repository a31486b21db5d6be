/* Other users' names for their code, as parts of instance names. The caller frees each. */
#pragma once

#include <stddef.h>

/* A command's name or a file's. It cannot pass for one of ours, which begin with a bracket. */
char *label_of(const char *text, size_t length);

/* "MODULE:SYMBOL", where `module` is a label already. Without a symbol, "MODULE:[unknown]". */
char *label_function(const char *module, const char *symbol, size_t length);

/* Any name as people read it: what is printable is decoded, and all else is percent-encoded. */
char *label_readable(const char *label);
