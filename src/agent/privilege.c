#include "agent/privilege.h"

#include <limits.h>

static bool is_in_group(const struct peer *peer, gid_t group)
{
    g_autofree gid_t *groups = g_new(gid_t, NGROUPS_MAX);
    socklen_t size = NGROUPS_MAX * sizeof(gid_t);

    if (getsockopt(peer->socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) != 0)
        size = 0;
    for (size_t i = 0; i < size / sizeof(gid_t); i++)
        if (groups[i] == group)
            return true;
    return peer->credentials.gid == group;
}

bool privilege_check(const struct plan *plan, const struct peer *peer, const char *deed,
                     GError **error)
{
    if (peer->credentials.uid == 0 ||
        (plan->pause_group != NO_GROUP && is_in_group(peer, plan->pause_group)))
        return true;
    if (plan->is_placeholder)
        return fail(error, ERROR_FAILED, "the agent is still reading its configuration");
    return fail(error, ERROR_FAILED,
                "only root, and the group that [agent] pause_group names, may %s", deed);
}
