/* Which of the socket's clients may change what is counted. */
#pragma once

#include "plan/plan.h"
#include "pmda/server.h"

/* Fails unless the peer is root or in [agent] pause_group. `deed` ends the message. */
bool privilege_check(const struct plan *plan, const struct peer *peer, const char *deed,
                     GError **error);
