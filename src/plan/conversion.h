/* From a perfevent.conf to the hwperf.conf that counts the same. */
#pragma once

#include "util/error.h"

#define LEFT_OUT "# Left out"

/*
 * The text, which the caller frees, or NULL and "PATH:LINE: cause". It is the same on every machine
 * with the same libpfm. Adds to *left_out the number of comments that begin with LEFT_OUT.
 */
GString *conversion_run(const char *path, const GString *perfevent, unsigned *left_out,
                        GError **error);
