/* cmocka, with the headers that it needs before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* Both have a macro called fail; tests need neither. */
#include "util/error.h"
#undef fail
#include <cmocka.h>

#include <string.h>

#define TEST(name) static void name(G_GNUC_UNUSED void **state)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        const char *whole_ = (text);                                                               \
        if (!whole_ || !strstr(whole_, part))                                                      \
            fail_msg("'%s' lacks '%s'", whole_ ? whole_ : "", part);                               \
    } while (0)
