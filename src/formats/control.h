/*
 * The agent's socket, as its clients see it. A client connects (SOCK_SEQPACKET), sends one greeting
 * with at most one descriptor, and gets one verdict. What it was granted lasts until it
 * disconnects, unless that is a hold.
 */
#pragma once

#include "util/error.h"

#include <stdint.h>
#include <sys/un.h>

enum greeting_kind {
    GREETING_PAUSE = 1,
    GREETING_REGIONS = 2, /* with the memory that formats/regions.h describes */
    GREETING_HOLD = 3,    /* a pause that lasts until GREETING_RESUME with its name */
    GREETING_RESUME = 4,
    GREETING_BORROW = 5, /* switches on the presets in `name`, which has spaces between them */
    GREETING_KIND_COUNT,
};

/* Which counters are on loan. Each covers those before it. */
enum pause_scope { PAUSE_NONE, PAUSE_CORE, PAUSE_ALL };

#define HOLD_NAME_LIMIT 63

/* It may end after `kind`, and then the rest is taken as zeros. */
struct greeting {
    uint32_t kind;
    uint32_t only_core; /* of a pause or a hold */
    char name[HOLD_NAME_LIMIT + 1];
};

struct verdict {
    char refusal[256]; /* empty if granted */
};

/* $HWPERF_SOCKET, or else the socket in PCP's `run_dir`. */
bool control_address(const char *run_dir, struct sockaddr_un *address, GError **error);

/* A connected socket that does not block, or a negative errno. */
int control_connect(const struct sockaddr_un *address);

/* The same, but it blocks, and waits up to that long for room in the agent's queue. */
int control_connect_patiently(const struct sockaddr_un *address, unsigned seconds);

/* For a socket that is readable. False if the agent has hung up without one. */
bool control_take_verdict(int socket, struct verdict *verdict);
