#include "agent/agent.h"

#include "agent/changes.h"
#include "agent/pauses.h"
#include "agent/reconciler.h"
#include "pmda/log.h"
#include "pmda/requests.h"
#include "util/each.h"

#include <poll.h>

static void add_numbered(struct domains *domains, enum domain_id id, const char *word, int number,
                         struct labels labels)
{
    g_autofree char *name = g_strdup_printf("%s%d", word, number);

    domain_add(domains, id, (unsigned)number, name, labels, NULL);
}

static void list_machine(struct domains *domains, const struct topology *topology)
{
    domain_empty(domains, DOMAIN_CPU);
    domain_empty(domains, DOMAIN_NODE);
    domain_empty(domains, DOMAIN_PACKAGE);
    for_each_item(const struct cpu, cpu, topology->cpus) {
        add_numbered(domains, DOMAIN_CPU, "cpu", (int)cpu->id,
                     (struct labels){ (int)cpu->id, cpu->node, cpu->package, NULL });
        if (cpu->package != NOWHERE)
            add_numbered(domains, DOMAIN_PACKAGE, "package", cpu->package,
                         (struct labels){ NOWHERE, NOWHERE, cpu->package, NULL });
    }
    for_each_item(const int, node, topology->nodes)
        add_numbered(
            domains, DOMAIN_NODE, "node", *node,
            (struct labels){ NOWHERE, *node, topology_package_of_node(topology, *node), NULL });
}

static void list_units(struct agent *agent)
{
    domain_empty(&agent->domains, DOMAIN_UNIT);
    for_each_pointer(const struct place, place, counters_places(agent->counters)->all)
        if (place->scope == SCOPE_UNIT)
            domain_add(&agent->domains, DOMAIN_UNIT,
                       identifiers_instance(agent->identifiers, place->name), place->name,
                       (struct labels){ place->cpu, place->node, place->package, place->pmu },
                       place);
}

void agent_adopt(struct agent *agent, struct plan *plan)
{
    identifiers_admit(agent->identifiers, plan);
    counters_apply(agent->counters, plan);
    list_machine(&agent->domains, plan->topology);
    list_units(agent);
    for (enum source_id id = 0; id < SOURCE_COUNT; id++)
        if (sources[id]->replan)
            sources[id]->replan(agent->selves[id]);
    /* Before any client can learn of a new identifier. */
    identifiers_save(agent->identifiers);
    registry_publish(agent->registry, agent->pmda->version.any.ext);
}

static void open_sources(struct agent *agent)
{
    for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
        const struct source *source = sources[id];

        agent->selves[id] = source->open ? source->open(agent) : agent;
        domain_add(&agent->domains, DOMAIN_SOURCE, id, source->name, NO_LABELS, source);
        for (const struct metric *metric = source->metrics; metric->name; metric++)
            registry_add(agent->registry, id, metric->item, metric->kind, metric->domain,
                         (struct entry){ .metric = metric, .subject = agent->selves[id] });
    }
}

static void close_sources(struct agent *agent)
{
    for (enum source_id id = SOURCE_COUNT; id--;)
        if (sources[id]->close)
            sources[id]->close(agent->selves[id]);
}

static void on_request(void *data)
{
    struct agent *agent = data;

    if (__pmdaMainPDU(agent->pmda) < 0)
        loop_quit(agent->loop, EXIT_SUCCESS);
    reconciler_follow_up(agent->reconciler);
}

/* pmcd tells a new agent of the clients that it has, before it asks for anything. */
static bool inherit_clients(struct agent *agent)
{
    struct pollfd pmcd = { .fd = __pmdaInFd(agent->pmda), .events = POLLIN };

    while (!agent->fetches && poll(&pmcd, 1, 0) == 1 && pmcd.revents == POLLIN)
        if (__pmdaMainPDU(agent->pmda) < 0)
            return false;
    clients_begin_serving(agent->clients);
    reconciler_follow_up(agent->reconciler);
    return true;
}

static int serve(struct agent *agent)
{
    struct watch pmcd = { __pmdaInFd(agent->pmda), on_request, agent };

    if (loop_watch(agent->loop, &pmcd))
        return inherit_clients(agent) ? loop_run(agent->loop) : EXIT_SUCCESS;
    log_line(LOG_ERR, "standard input is not a pipe from pmcd");
    return EXIT_FAILURE;
}

int agent_run(pmdaInterface *pmda, struct opener *opener, size_t descriptor_limit)
{
    struct agent agent = {
        .pmda = pmda,
        .loop = loop_new(),
        .opener = opener,
        .counters = counters_new(opener_for_groups(opener), COUNTERS_SHARE(descriptor_limit)),
        .identifiers = identifiers_load(pmGetConfig("PCP_VAR_DIR")),
        .registry = registry_new((unsigned)pmda->domain),
    };

    domains_init(&agent.domains);
    agent.clients = clients_new(&agent.domains);
    requests_connect(&agent);
    agent.reconciler = reconciler_new(&agent);
    agent.server = server_new(agent.loop, (unsigned)MIN(CLIENT_LIMIT, descriptor_limit / 8));
    server_offer(agent.server, GREETING_PAUSE, pauses_offer(&agent));
    if (server_problem(agent.server))
        log_line(LOG_WARNING, "%s", server_problem(agent.server));

    struct changes *changes = changes_new(&agent);
    open_sources(&agent);
    agent_adopt(&agent, plan_placeholder());
    reconciler_start(agent.reconciler);

    const int status = serve(&agent);
    server_free(agent.server);
    close_sources(&agent);
    changes_free(changes);
    reconciler_free(agent.reconciler);
    registry_free(agent.registry);
    clients_free(agent.clients);
    domains_clear(&agent.domains);
    identifiers_free(agent.identifiers);
    counters_free(agent.counters);
    loop_free(agent.loop);
    return status;
}
