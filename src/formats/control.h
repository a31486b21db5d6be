/*
 * The agent's socket, as its clients see it. A client connects (SOCK_SEQPACKET), sends one greeting
 * with at most one descriptor, and gets one verdict. What it was granted lasts until it
 * disconnects.
 */
#pragma once

#include <stdint.h>

#define SOCKET_VARIABLE "HWPERF_SOCKET"
#define SOCKET_NAME "hwperf.socket" /* in $PCP_RUN_DIR, unless the variable is set */
#define USUAL_RUN_DIR "/run/pcp"    /* for a client that cannot ask libpcp */

enum greeting_kind {
    GREETING_PAUSE = 1,
    GREETING_REGIONS = 2, /* with the memory that formats/regions.h describes */
    GREETING_KIND_COUNT,
};

struct greeting {
    uint32_t kind;
};

struct verdict {
    char refusal[256]; /* empty if granted */
};
