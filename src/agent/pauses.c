#include "agent/pauses.h"

#include "pmda/log.h"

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

static void *greet(void *self, const struct peer *peer, GError **error)
{
    struct source_set *set = self;
    const gid_t group = set->context.plan->pause_group;

    if (peer->credentials.uid != 0 && (group == NO_GROUP || !is_in_group(peer, group)))
        return fail_with(NULL, error, ERROR_FAILED,
                         "only root, and the group that [agent] pause_group names, may pause");
    log_line(LOG_INFO, "paused by process %d of user %u", peer->credentials.pid,
             peer->credentials.uid);
    if (set->context.pauses++)
        return set;
    counters_set_paused(set->context.counters, true);
    source_set_call(set, pause);
    return set;
}

static void part(void *self, void *grant)
{
    struct source_set *set = self;

    (void)grant;
    if (--set->context.pauses)
        return;
    log_line(LOG_INFO, "no longer paused");
    counters_set_paused(set->context.counters, false);
    set->context.wants_plan = true;
}

const struct offer pauses_offer = { GREETING_PAUSE, greet, part };
