/* Errors carry their cause to the caller; only the top of a program prints them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum error_kind {
    ERROR_UNSUPPORTED = 1, /* well formed, but this machine lacks it */
    ERROR_INVALID,         /* the user must change it */
    ERROR_FAILED,          /* the system refused */
    ERROR_PENDING,         /* not known yet; ask again later */
};

#define error_set(error, kind, ...)                                                                \
    g_set_error(error, g_quark_from_static_string("hwperf"), kind, __VA_ARGS__)

/* The same, yielding false or `result`, so that a caller can write `return fail(...)`. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_with(result, ...) (error_set(__VA_ARGS__), result)

/* Hands the error that a callee has set on to the caller, and yields false. */
#define fail_from(error, cause) (g_propagate_error(error, g_steal_pointer(cause)), false)
