/* The messages between the serving process and the opener: one reply for each request. */
#pragma once

#include "plan/open.h"
#include "util/message.h"

#include <sys/types.h>

enum request_kind {
    REQUEST_OPEN = 1,
    REQUEST_PLAN,
};

enum plan_flag {
    PLAN_READ_FILE = 1 << 0, /* read the configuration again; plan only if it has changed */
    PLAN_ALWAYS = 1 << 1,    /* plan even if it has not: the machine may have */
};

/* No field is a path or an attribute: the opener alone decides what an index stands for. */
struct request {
    uint32_t kind;
    uint32_t plan_flags;
    uint64_t plan; /* the number of the one that the serving process holds; 0 for none */
    struct open_request open;
};

/* The reply to REQUEST_OPEN is a struct open_result, with its descriptors attached in order. */

/*
 * The reply to REQUEST_PLAN has a file attached, unless nothing has changed or planning failed. If
 * the plan samples, the socket of a new sampler follows the file. A plan that was sent need not
 * have come: see message_receive.
 */
struct plan_reply {
    uint64_t plan; /* the number of the attached one, or 0 */
    char error[512];
};
