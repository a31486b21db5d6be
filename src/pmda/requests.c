#include "pmda/requests.h"

#include "pmda/answer.h"

#include <stdlib.h>
#include <string.h>

/* For all helpers together. It leaves room for the rest, within the 250 ms that are promised. */
#define FETCH_PATIENCE (200 * MILLISECOND)

/* libpcp_pmda gives its label callback nothing to find the sources by. */
static struct source_set *served;

/* Of the client whose fetch is being answered. */
static struct history *history;
static const char *container; /* that it asks about, or NULL */

static bool is_in_container(unsigned domain, unsigned instance)
{
    const struct domain_type *type = sources_find_domain(served->sources, domain, NULL);
    const void *subject = domain_subject(&served->domains, domain, instance);

    return type && type->is_in_container && subject && type->is_in_container(subject, container);
}

static int on_value(const struct entry *entry, unsigned instance, pmAtomValue *atom)
{
    const struct value_id id = { entry->description.pmid, entry->domain, instance };
    struct value value = { 0 };

    if (container && !is_in_container(entry->domain, instance))
        return PMDA_FETCH_NOVALUES;

    const int status =
        entry->metric->fetch(entry->subject, entry->metric->argument, instance, &value);

    if (status <= 0)
        return status;
    if (entry->description.sem == PM_SEM_COUNTER && !history_give_count(history, id, &value))
        return PMDA_FETCH_NOVALUES;
    if (value.rate_unit && !history_give_rate(history, id, &value))
        return PMDA_FETCH_NOVALUES;
    if (value.after_gap && history_has_gap(history, id, value.restarted_at))
        value.atom.ul = value.after_gap;
    *atom = value.atom;
    return status;
}

/* `wanted` has a bit for each source. */
static void refresh(unsigned wanted)
{
    for (unsigned id = 0; served->sources[id]; id++)
        if ((wanted & 1U << id) && served->sources[id]->refresh)
            served->sources[id]->refresh(served->selves[id]);
}

/* Returns a bit for each source that has one of the metrics. */
static unsigned note_asked(int count, const pmID *pmids)
{
    unsigned sources = 0;
    unsigned families = 0;

    for (int i = 0; i < count; i++) {
        const unsigned cluster = pmID_cluster(pmids[i]);

        if (cluster < SOURCE_LIMIT)
            sources |= 1U << cluster;
        else if (cluster >= FIRST_FAMILY_CLUSTER)
            families |= 1U << (cluster - FIRST_FAMILY_CLUSTER) / FAMILY_CLUSTERS;
    }
    for (unsigned id = 0; served->sources[id]; id++)
        for (const struct metric *row = served->sources[id]->families; row && row->name; row++)
            sources |= (families >> row->item & 1) << id;
    served->context.asked_families = families;
    return sources;
}

/* Any other metric's values are the whole machine's, and would pass for the container's. */
static bool tells_of_container(pmID pmid)
{
    const struct entry *entry = registry_entry(served->context.registry, pmid);
    const pmdaIndom *instances = &served->domains.table[entry ? entry->domain : DOMAIN_NONE];

    for (int i = 0; entry && i < instances->it_numinst; i++)
        if (is_in_container(entry->domain, (unsigned)instances->it_set[i].i_inst))
            return true;
    return false;
}

static int on_fetch(int count, pmID *pmids, pmdaResult **result, pmdaExt *pmda)
{
    served->context.fetches++;
    served->context.deadline = clock_now() + FETCH_PATIENCE;
    counters_begin_round(served->context.counters);
    refresh(note_asked(count, pmids));
    container = clients_container(served->context.clients, pmda->e_context);
    history = clients_history(served->context.clients, pmda->e_context);
    history_begin_fetch(history, clock_now());

    const int status = answer_fetch(served->context.registry, on_value, count, pmids, result, pmda);
    for (int i = 0; container && status >= 0 && i < count; i++)
        if ((*result)->vset[i]->numval == 0 && !tells_of_container(pmids[i]))
            (*result)->vset[i]->numval = PM_ERR_NOCONTAINER;
    return status;
}

static int on_instance(pmInDom indom, int number, char *name, pmInResult **result, pmdaExt *pmda)
{
    unsigned owner = 0;
    const struct domain_type *domain =
        sources_find_domain(served->sources, pmInDom_serial(indom), &owner);

    if (!domain)
        return PM_ERR_INDOM;
    served->context.deadline = clock_now() + FETCH_PATIENCE;
    /* A number came from a fetch, so it is known. */
    if (domain->grows_unannounced && number == (int)PM_IN_NULL)
        refresh(1U << owner);
    return pmdaInstance(indom, number, name, result, pmda);
}

static int on_attribute(int client, int attribute, const char *value, int size, pmdaExt *pmda)
{
    /* Over TCP, whoever connected to us first could call itself pmcd. */
    if (attribute == PMDA_ATTR_CONTAINER || (pmda->e_io != pmdaInet && pmda->e_io != pmdaIPv6))
        clients_note(served->context.clients, client, attribute, value, size);
    return 0;
}

static void on_client_gone(int client)
{
    clients_forget(served->context.clients, client);
    source_set_call(served, client_gone, client);
}

static int on_label(pmInDom indom, unsigned instance, pmLabelSet **set)
{
    return domain_labels(&served->domains, pmInDom_serial(indom), instance, set);
}

static int on_text(int identifier, int type, char **answer, pmdaExt *pmda)
{
    static char text[2048];
    const struct entry *entry = registry_entry(served->context.registry, (pmID)identifier);
    const struct domain_type *domain =
        sources_find_domain(served->sources, pmInDom_serial((pmInDom)identifier), NULL);

    (void)pmda;
    if (type & PM_TEXT_INDOM ? !domain : !entry)
        return PM_ERR_TEXT;
    if (type & PM_TEXT_INDOM)
        g_strlcpy(text, domain->summary, sizeof(text));
    else if (type & PM_TEXT_HELP)
        g_strlcpy(text, entry->metric->help, sizeof(text));
    else
        g_snprintf(text, sizeof(text), "%s%s%s", entry->about ?: "", entry->about ? ", " : "",
                   entry->metric->summary);
    *answer = text;
    return 0;
}

static int on_pmid(const char *name, pmID *pmid, pmdaExt *pmda)
{
    (void)pmda;
    *pmid = registry_pmid(served->context.registry, name);
    return *pmid == PM_ID_NULL ? PM_ERR_NAME : 0;
}

/* libpcp_pmda frees a list of names as one block. Each loses its first `skip` bytes. */
static char **pack(char *const *names, unsigned count, size_t skip)
{
    size_t size = count * sizeof(char *);

    for (unsigned i = 0; i < count; i++)
        size += strlen(names[i] + skip) + 1;

    char **block = g_malloc(size);
    char *next = (char *)(block + count);
    for (unsigned i = 0; i < count; i++) {
        block[i] = next;
        next = stpcpy(next, names[i] + skip) + 1;
    }
    return block;
}

static int on_name(pmID pmid, char ***names, pmdaExt *pmda)
{
    const struct entry *entry = registry_entry(served->context.registry, pmid);

    (void)pmda;
    if (!entry)
        return PM_ERR_PMID;
    *names = pack(&entry->name, 1, 0);
    return 1;
}

/* pmcd asks only within a family, where every child is a leaf. */
static int on_children(const char *name, int traverse, char ***names, int **statuses, pmdaExt *pmda)
{
    g_autoptr(GPtrArray) below = registry_below(served->context.registry, name);

    (void)pmda;
    *names = NULL;
    *statuses = NULL;
    if (!below->len)
        return PM_ERR_NAME;
    if (!traverse && g_str_equal(below->pdata[0], name))
        return 0;
    *names = pack((char *const *)below->pdata, below->len, traverse ? 0 : strlen(name) + 1);
    G_STATIC_ASSERT(PMNS_LEAF_STATUS == 0);
    if (!traverse)
        *statuses = g_new0(int, below->len);
    return (int)below->len;
}

void requests_connect(pmdaInterface *pmda, struct source_set *set)
{
    served = set;
    pmda->version.seven.fetch = on_fetch;
    pmda->version.seven.instance = on_instance;
    pmda->version.seven.text = on_text;
    pmda->version.seven.pmid = on_pmid;
    pmda->version.seven.name = on_name;
    pmda->version.seven.children = on_children;
    pmda->version.seven.attribute = on_attribute;
    pmdaSetCommFlags(pmda, PMDA_FLAG_AUTHORIZE | PMDA_FLAG_CONTAINER);
    pmdaSetEndContextCallBack(pmda, on_client_gone);
    answer_connect(pmda);
    pmdaSetLabelCallBack(pmda, on_label);
    pmdaInit(pmda, set->domains.table, DOMAIN_LIMIT, NULL, 0);
    pmdaConnect(pmda);
}

bool requests_answer(pmdaInterface *pmda)
{
    registry_publish(served->context.registry, pmda->version.any.ext);
    return __pmdaMainPDU(pmda) >= 0;
}
