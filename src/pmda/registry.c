#include "pmda/registry.h"

#include "plan/identifiers.h"
#include "util/each.h"

#include <string.h>

#define CLUSTER_ITEMS 1024

struct registry {
    unsigned pmda_domain;
    GArray *table; /* pmdaMetric */
    bool is_published;
    GHashTable *by_pmid;
    GHashTable *pmids_by_name;
};

static void entry_free(void *data)
{
    struct entry *entry = data;

    g_free(entry->name);
    g_free(entry);
}

struct registry *registry_new(unsigned pmda_domain)
{
    struct registry *registry = g_new0(struct registry, 1);

    registry->pmda_domain = pmda_domain;
    registry->table = g_array_new(FALSE, FALSE, sizeof(pmdaMetric));
    registry->by_pmid = g_hash_table_new_full(NULL, NULL, NULL, entry_free);
    registry->pmids_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    return registry;
}

void registry_free(struct registry *registry)
{
    g_hash_table_unref(registry->pmids_by_name);
    g_hash_table_unref(registry->by_pmid);
    g_array_unref(registry->table);
    g_free(registry);
}

pmID registry_build_pmid(const struct registry *registry, unsigned cluster, unsigned item)
{
    return pmID_build(registry->pmda_domain, cluster, item);
}

void registry_add(struct registry *registry, unsigned cluster, unsigned item,
                  struct metric_kind kind, unsigned domain, struct entry entry)
{
    const pmID pmid = registry_build_pmid(registry, cluster, item);

    if (registry_entry(registry, pmid))
        return;
    entry.name = g_strjoin(".", "hwperf", entry.metric->name, entry.leaf, NULL);
    entry.domain = domain;
    entry.description =
        (pmDesc){ .pmid = pmid,
                  .type = kind.type,
                  .indom = domain ? pmInDom_build(registry->pmda_domain, domain) : PM_INDOM_NULL,
                  .sem = kind.semantics,
                  .units = kind.units };

    const pmdaMetric row = { g_memdup2(&entry, sizeof(entry)), entry.description };
    g_array_append_val(registry->table, row);
    registry->is_published = false;
    g_hash_table_insert(registry->by_pmid, GUINT_TO_POINTER(pmid), row.m_user);
    g_hash_table_insert(registry->pmids_by_name, entry.name, GUINT_TO_POINTER(pmid));
}

void registry_add_member(struct registry *registry, unsigned identifier, struct metric_kind kind,
                         unsigned domain, struct entry entry)
{
    const unsigned first = FIRST_FAMILY_CLUSTER + entry.metric->item * FAMILY_CLUSTERS;

    G_STATIC_ASSERT(FAMILY_CLUSTERS * CLUSTER_ITEMS == 1 << IDENTIFIER_BITS);
    registry_add(registry, first + identifier / CLUSTER_ITEMS, identifier % CLUSTER_ITEMS, kind,
                 domain, entry);
}

void registry_empty_families(struct registry *registry)
{
    for (unsigned i = registry->table->len; i--;) {
        const pmdaMetric row = g_array_index(registry->table, pmdaMetric, i);
        const struct entry *entry = row.m_user;

        if (!entry->leaf)
            continue;
        g_hash_table_remove(registry->pmids_by_name, entry->name);
        g_hash_table_remove(registry->by_pmid, GUINT_TO_POINTER(row.m_desc.pmid));
        g_array_remove_index(registry->table, i);
    }
    registry->is_published = false;
}

void registry_publish(struct registry *registry, pmdaExt *pmda)
{
    if (registry->is_published)
        return;
    pmdaRehash(pmda, &g_array_index(registry->table, pmdaMetric, 0), (int)registry->table->len);
    /* This makes a running pmlogger look for new names. */
    pmdaExtSetFlags(pmda, PMDA_EXT_NAMES_CHANGE);
    registry->is_published = true;
}

const struct entry *registry_entry(const struct registry *registry, pmID pmid)
{
    return g_hash_table_lookup(registry->by_pmid, GUINT_TO_POINTER(pmid));
}

pmID registry_pmid(const struct registry *registry, const char *name)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(registry->pmids_by_name, name)) ?: PM_ID_NULL;
}

GPtrArray *registry_below(const struct registry *registry, const char *name)
{
    const struct entry *leaf = registry_entry(registry, registry_pmid(registry, name));
    const size_t length = strlen(name);
    GPtrArray *names = g_ptr_array_new();

    /* pmlogger asks this of every name in its configuration. */
    if (leaf) {
        g_ptr_array_add(names, leaf->name);
        return names;
    }
    for_each_item(const pmdaMetric, row, registry->table) {
        const struct entry *entry = row->m_user;

        if (strncmp(entry->name, name, length) == 0 && entry->name[length] == '.')
            g_ptr_array_add(names, entry->name);
    }
    return names;
}
