#include "agent/pauses.h"

#include "agent/reconciler.h"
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
    struct agent *agent = self;
    const gid_t group = counters_plan(agent->counters)->pause_group;

    if (peer->credentials.uid != 0 && (group == NO_GROUP || !is_in_group(peer, group))) {
        (void)fail(error, ERROR_FAILED,
                   "only root, and the group that [agent] pause_group names, may pause");
        return NULL;
    }
    log_line(LOG_INFO, "paused by process %d of user %u", peer->credentials.pid,
             peer->credentials.uid);
    if (agent->pauses++)
        return agent;
    counters_set_paused(agent->counters, true);
    for (enum source_id id = 0; id < SOURCE_COUNT; id++)
        if (sources[id]->pause)
            sources[id]->pause(agent->selves[id]);
    return agent;
}

static void part(void *self, void *grant)
{
    struct agent *agent = self;

    (void)grant;
    if (--agent->pauses)
        return;
    log_line(LOG_INFO, "no longer paused");
    counters_set_paused(agent->counters, false);
    reconciler_want_plan(agent->reconciler, PLAN_ALWAYS, 0);
}

struct offer pauses_offer(struct agent *agent)
{
    return (struct offer){ greet, part, agent };
}
