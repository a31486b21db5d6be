/*
 * Holds, as files beside the agent's socket, so that they outlast the agent. Each names the boot
 * that it was made in, and counts in no other.
 */
#pragma once

#include "formats/control.h"

bool hold_check_name(const char *name, GError **error);

/* Makes or replaces the file; with PAUSE_NONE, removes it if it is there. */
bool hold_store(const struct sockaddr_un *socket, const char *name, enum pause_scope scope,
                GError **error);

/* Each hold's name and its enum pause_scope. The caller frees the tree. */
GTree *holds_load(const struct sockaddr_un *socket);
