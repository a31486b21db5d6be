#include "pmda/source_set.h"

void source_set_open(struct source_set *set, const struct source *const *sources,
                     const char *pcp_var_dir, unsigned pmda_domain, struct group_opener opener,
                     size_t descriptor_limit)
{
    struct source_context *context = &set->context;
    void *self = set;

    *set = (struct source_set){ .sources = sources, .asked_at = NEVER };
    domains_init(&set->domains);
    *context = (struct source_context){
        .counters = counters_new(opener, descriptor_limit, context->gaps),
        .identifiers = identifiers_load(pcp_var_dir),
        .domains = &set->domains,
        .registry = registry_new(pmda_domain),
        .clients = clients_new(&set->domains),
        .loop = loop_new(),
        .socket_problem = "",
    };
    context->tasks = tasks_new(context->loop);
    for (unsigned id = 0; sources[id]; id++) {
        if (sources[id]->size)
            *(struct source_context **)(self = g_malloc0(sources[id]->size)) = context;
        set->selves[id] = self;
        domain_add(&set->domains, DOMAIN_SOURCE, id, sources[id]->name, NULL, NULL);
        for (const struct metric *metric = sources[id]->metrics; metric->name; metric++)
            registry_add(context->registry, id, metric->item, metric->kind, metric->domain,
                         (struct entry){ .metric = metric, .subject = self });
    }
    source_set_call(set, open);
    source_set_adopt(set, plan_placeholder());
}

void source_set_close(struct source_set *set)
{
    source_set_call(set, close);
    for (unsigned id = 0; set->sources[id]; id++)
        if (set->sources[id]->size)
            g_free(set->selves[id]);
    tasks_free(set->context.tasks);
    loop_free(set->context.loop);
    clients_free(set->context.clients);
    registry_free(set->context.registry);
    identifiers_free(set->context.identifiers);
    counters_free(set->context.counters);
    domains_clear(&set->domains);
    g_free(set->plan_problem);
    g_free(set->uevent_problem);
}

void source_set_adopt(struct source_set *set, struct plan *plan)
{
    identifiers_admit(set->context.identifiers, plan);
    counters_apply(set->context.counters, plan);
    set->context.plan = plan;
    source_set_call(set, replan);
}

const struct domain_type *sources_find_domain(const struct source *const *sources, unsigned number,
                                              unsigned *owner)
{
    for (unsigned id = 0; sources[id]; id++) {
        for (const struct domain_type *type = sources[id]->domains; type && type->number; type++) {
            if (owner)
                *owner = id;
            if (type->number == number)
                return type;
        }
    }
    return NULL;
}
