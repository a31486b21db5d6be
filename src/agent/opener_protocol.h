/* The messages between the serving process and the opener: one reply for each request. */
#pragma once

#include "plan/opening.h"
#include "util/message.h"

#include <sys/types.h>

enum request_kind {
    REQUEST_NONE,
    REQUEST_OPEN,
    REQUEST_PLAN,   /* its argument is enum plan_flag */
    REQUEST_HELPER, /* its argument is the number of a source */
};

enum plan_flag {
    PLAN_READ_FILE = 1 << 0, /* read the configuration again; plan only if it has changed */
    PLAN_ALWAYS = 1 << 1,    /* plan even if it has not: the machine may have */
};

/* No field is a path or an attribute: the opener alone decides what an index stands for. */
struct opener_request {
    uint32_t kind;
    uint32_t argument;
    uint64_t plan; /* the number of the one that the serving process holds; 0 for none */
    struct open_request open;
    uint32_t
        borrowed; /* for a plan, as in struct config; only sources that lend a preset heed it */
};

/* The reply to REQUEST_OPEN is a struct open_result, with its descriptors attached in order. */

/*
 * The reply to the others. A plan comes as a file, unless nothing has changed or planning failed,
 * and a helper as a socket. What was sent need not have come: see message_receive.
 */
struct opener_reply {
    uint64_t plan; /* the number of the plan that the descriptor is or is for; 0 without one */
    char error[512];
    char watch_problem[512]; /* empty while changes to the files are heard of */
};

G_STATIC_ASSERT(GROUP_LIMIT <= MESSAGE_FD_LIMIT);
