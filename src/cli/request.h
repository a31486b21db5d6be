/* Asking the agent on this machine for something, through its socket. */
#pragma once

#include "formats/control.h"

struct request {
    struct sockaddr_un address;
    struct greeting greeting;
};

/* Fills in the address. */
bool request_find_agent(struct request *request, GError **error);

/*
 * Returns the connection, on which the grant depends, or -1. With no agent there the error is
 * ERROR_UNSUPPORTED, and a refusal is ERROR_INVALID.
 */
int request_send(const struct request *request, GError **error);

/* The same, for presets such as "topdown cgroups". They are on until the connection is closed. */
int request_borrow(const char *presets, GError **error);
