#include "agent/agent.h"

#include "agent/borrowers.h"
#include "agent/changes.h"
#include "agent/pauses.h"
#include "pmda/log.h"
#include "pmda/requests.h"
#include "sources/list.h"
#include "util/deadline.h"

#define ENDING_PATIENCE SECOND

struct agent {
    pmdaInterface *pmda;
    struct source_set set;
    bool is_ending;
};

static void on_request(void *data)
{
    struct agent *agent = data;

    agent->is_ending |= !requests_answer(agent->pmda);
}

static int serve(struct agent *agent, const struct opener *opener, struct reconciler *reconciler)
{
    struct source_context *context = &agent->set.context;
    struct watch pmcd = { __pmdaInFd(agent->pmda), on_request, agent };

    if (!loop_watch(context->loop, &pmcd)) {
        log_line(LOG_ERR, "standard input is not a pipe from pmcd");
        return EXIT_FAILURE;
    }
    /* pmcd tells a new agent of the clients that it has, before it asks for anything. */
    while (!context->fetches && !agent->is_ending && readable_by(pmcd.fd, 0))
        on_request(agent);
    clients_begin_serving(context->clients);
    while (!agent->is_ending && !opener->lost) {
        reconciler_follow_up(reconciler);
        loop_turn(context->loop, NEVER);
    }
    if (opener->lost)
        log_line(LOG_ERR, "the opener process has gone");
    return opener->lost ? EXIT_FAILURE : EXIT_SUCCESS;
}

static struct server *listen_for(struct source_set *set, size_t descriptor_limit)
{
    struct server *server = server_new(set->context.loop, set->context.tasks,
                                       (unsigned)MIN(CLIENT_LIMIT, descriptor_limit / 8));

    for (unsigned id = 0; sources[id]; id++)
        if (sources[id]->offer)
            server_offer(server, sources[id]->offer, set->selves[id]);
    set->context.socket_problem = server_problem(server);
    return server;
}

int agent_run(pmdaInterface *pmda, struct opener *opener, size_t descriptor_limit)
{
    struct agent agent = { .pmda = pmda };

    source_set_open(&agent.set, sources, pmGetConfig("PCP_VAR_DIR"), (unsigned)pmda->domain,
                    opener_for_groups(opener), COUNTERS_SHARE(descriptor_limit));
    opener->closer = closer_new(agent.set.context.loop, agent.set.context.tasks);
    log_through(agent.set.context.tasks);
    requests_connect(pmda, &agent.set);

    struct reconciler *reconciler = reconciler_new(opener, &agent.set);
    struct server *server = listen_for(&agent.set, descriptor_limit);
    struct pauses *pauses = pauses_new(&agent.set, server, opener->closer);
    struct changes *changes =
        changes_new(&agent.set, opener->inotify, reconciler, &agent.is_ending);
    struct borrowers borrowers;

    borrowers_init(&borrowers, &agent.set, opener, server);
    reconciler_start(reconciler);

    const int status = serve(&agent, opener, reconciler);
    /* What a task that hangs still uses cannot be freed. */
    if (!tasks_finish(agent.set.context.tasks, clock_now() + ENDING_PATIENCE))
        _exit(status);
    log_through(NULL);
    changes_free(changes);
    server_free(server);
    pauses_free(pauses);
    reconciler_free(reconciler);
    g_clear_pointer(&opener->closer, closer_free);
    source_set_close(&agent.set);
    return status;
}
