/* The messages between the serving process and the opener: one reply for each request. */
#pragma once

#include "opener/open.h"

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
    struct open_request open;
};

/* The reply to REQUEST_OPEN is a struct open_result, with its descriptors attached in order. */

/*
 * The reply to REQUEST_PLAN has a file attached, unless nothing has changed or planning failed. If
 * the plan samples, the socket of a new sampler follows the file.
 */
struct plan_reply {
    char error[512];
};

bool message_send(int socket, const void *message, size_t size, const int *fds, unsigned fd_count);

/*
 * Receives one message of exactly `size` bytes and up to GROUP_LIMIT descriptors. With `fds` NULL,
 * descriptors are discarded. False if the peer has gone or sent anything else.
 */
bool message_receive(int socket, void *message, size_t size, int *fds, unsigned *fd_count);
