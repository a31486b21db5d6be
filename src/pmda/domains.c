#include "pmda/domains.h"

struct instance {
    char *name;
    struct labels labels;
    const void *subject;
    unsigned position; /* in the list */
};

static const char *const summaries[DOMAIN_COUNT] = {
    [DOMAIN_CPU] = "CPUs",
    [DOMAIN_NODE] = "NUMA nodes",
    [DOMAIN_PACKAGE] = "Processor packages",
    [DOMAIN_UNIT] = "Uncore units",
    [DOMAIN_EVENT] = "Event names",
    [DOMAIN_SOURCE] = "Sources of metrics",
    [DOMAIN_CHANNEL] = "Memory channels",
    [DOMAIN_FUNCTION] = "Functions, as MODULE:SYMBOL",
    [DOMAIN_COMMAND] = "Command names",
    [DOMAIN_STACK] = "Call stacks, root first",
    [DOMAIN_REGION] = "Regions, as USER/PROGRAM/REGION",
    [DOMAIN_REGION_EVENT] = "Regions' events, as USER/PROGRAM/REGION/EVENT",
};

const char *domain_summary(enum domain_id id)
{
    return id < DOMAIN_COUNT ? summaries[id] : NULL;
}

static void instance_free(void *data)
{
    struct instance *instance = data;

    g_free(instance->name);
    g_free(instance);
}

void domains_init(struct domains *domains)
{
    for (enum domain_id id = 0; id < DOMAIN_COUNT; id++) {
        domains->table[id] = (pmdaIndom){ .it_indom = id };
        domains->lists[id] = g_array_new(FALSE, FALSE, sizeof(pmdaInstid));
        domains->by_number[id] = g_hash_table_new_full(NULL, NULL, NULL, instance_free);
    }
}

void domains_clear(struct domains *domains)
{
    for (enum domain_id id = 0; id < DOMAIN_COUNT; id++) {
        g_array_unref(domains->lists[id]);
        g_hash_table_unref(domains->by_number[id]);
    }
}

void domain_empty(struct domains *domains, enum domain_id id)
{
    domains->table[id].it_numinst = 0;
    g_array_set_size(domains->lists[id], 0);
    g_hash_table_remove_all(domains->by_number[id]);
}

static struct instance *find(const struct domains *domains, enum domain_id id, unsigned number)
{
    return id < DOMAIN_COUNT ? g_hash_table_lookup(domains->by_number[id], GUINT_TO_POINTER(number))
                             : NULL;
}

void domain_add(struct domains *domains, enum domain_id id, unsigned number, const char *name,
                struct labels labels, const void *subject)
{
    if (find(domains, id, number))
        return;

    struct instance *instance = g_new(struct instance, 1);
    *instance = (struct instance){ g_strdup(name), labels, subject, domains->lists[id]->len };
    g_hash_table_insert(domains->by_number[id], GUINT_TO_POINTER(number), instance);
    g_array_append_vals(domains->lists[id], &(pmdaInstid){ (int)number, instance->name }, 1);
    domains->table[id].it_set = &g_array_index(domains->lists[id], pmdaInstid, 0);
    domains->table[id].it_numinst++;
}

void domain_remove(struct domains *domains, enum domain_id id, unsigned number)
{
    const struct instance *instance = find(domains, id, number);
    GArray *list = domains->lists[id];

    if (!instance)
        return;

    const int last = g_array_index(list, pmdaInstid, list->len - 1).i_inst;
    find(domains, id, (unsigned)last)->position = instance->position;
    g_array_remove_index_fast(list, instance->position);
    domains->table[id].it_numinst--;
    g_hash_table_remove(domains->by_number[id], GUINT_TO_POINTER(number));
}

unsigned domain_size(const struct domains *domains, enum domain_id id)
{
    return domains->lists[id]->len;
}

bool domain_has(const struct domains *domains, enum domain_id id, unsigned number)
{
    return find(domains, id, number) != NULL;
}

const void *domain_subject(const struct domains *domains, enum domain_id id, unsigned number)
{
    const struct instance *instance = find(domains, id, number);

    return instance ? instance->subject : NULL;
}

static void add_number(GString *json, const char *name, int number)
{
    if (number != NOWHERE)
        g_string_append_printf(json, ",\"%s\":%d", name, number);
}

int domain_labels(const struct domains *domains, enum domain_id id, unsigned number,
                  pmLabelSet **set)
{
    const struct instance *instance = find(domains, id, number);
    g_autoptr(GString) json = g_string_new(NULL);

    if (!instance)
        return 0;
    add_number(json, "cpu", instance->labels.cpu);
    add_number(json, "node", instance->labels.node);
    add_number(json, "package", instance->labels.package);
    if (instance->labels.pmu)
        g_string_append_printf(json, ",\"pmu\":\"%s\"", instance->labels.pmu);
    return json->len ? pmdaAddLabels(set, "{%s}", json->str + 1) : 0;
}
