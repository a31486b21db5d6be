/* Typed loops over GLib's containers. The container must not change size during the loop. */
#pragma once

#include <glib.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declarators. */

/* `item` points at each element of a GArray of `type`. */
#define for_each_item(type, item, array)                                                           \
    for (type *item = (type *)(void *)(array)->data;                                               \
         item && item < (type *)(void *)(array)->data + (array)->len; item++)

/* `item` is each `type *` of a GPtrArray. */
#define for_each_pointer(type, item, array)                                                        \
    for (type * item, **item##_at = (type **)(void *)(array)->pdata;                               \
         item##_at && item##_at < (type **)(void *)(array)->pdata + (array)->len &&                \
         (item = *item##_at, TRUE);                                                                \
         item##_at++)

/* NOLINTEND(bugprone-macro-parentheses) */
