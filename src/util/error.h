/* Errors carry their cause to the caller; only the top of a program prints them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum error_kind {
    ERROR_UNSUPPORTED = 1, /* well formed, but this machine lacks it */
    ERROR_INVALID,         /* the user must change it */
    ERROR_FAILED,          /* the system refused */
};

/* Sets *error and yields false, so that a caller can write `return fail(...)`. */
#define fail(error, kind, ...)                                                                     \
    (g_set_error(error, g_quark_from_static_string("hwperf"), kind, __VA_ARGS__), false)
