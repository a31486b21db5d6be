#include "cli/top_instances.h"

#include "util/clock.h"

#include <stdlib.h>

/* A container's name can be found soon after its cgroup, and rarely changes later. */
#define YOUNG_LABEL_LIFE (5 * SECOND)
#define OLD_LABEL_LIFE (120 * SECOND)

struct domain {
    GHashTable *names; /* by number */
    bool has_asked;    /* for names, in this record */
    pmLabelSet *label_sets;
    int label_count;
    uint64_t named_at;    /* when it last had a new instance */
    uint64_t labelled_at; /* 0 if that is due */
    GHashTable *labels;   /* those of `label_sets` that have been parsed, by number */
};

struct instances {
    GHashTable *domains;
};

static void forget_labels(struct domain *domain)
{
    if (domain->label_count > 0)
        pmFreeLabelSets(domain->label_sets, domain->label_count);
    domain->label_count = 0;
    g_hash_table_remove_all(domain->labels);
}

static void domain_free(void *data)
{
    struct domain *domain = data;

    forget_labels(domain);
    g_hash_table_unref(domain->labels);
    g_hash_table_unref(domain->names);
    g_free(domain);
}

static void labels_free(void *labels)
{
    json_decref(labels);
}

struct instances *instances_new(void)
{
    struct instances *instances = g_new(struct instances, 1);

    instances->domains = g_hash_table_new_full(NULL, NULL, NULL, domain_free);
    return instances;
}

void instances_free(struct instances *instances)
{
    g_hash_table_unref(instances->domains);
    g_free(instances);
}

void instances_begin_record(struct instances *instances, bool are_stale)
{
    GHashTableIter each;
    void *item;

    if (are_stale)
        g_hash_table_remove_all(instances->domains);
    for (g_hash_table_iter_init(&each, instances->domains);
         g_hash_table_iter_next(&each, NULL, &item);) {
        struct domain *domain = item;

        domain->has_asked = false;
        if (clock_now() >
            domain->labelled_at + (domain->labelled_at < domain->named_at + YOUNG_LABEL_LIFE
                                       ? YOUNG_LABEL_LIFE
                                       : OLD_LABEL_LIFE))
            domain->labelled_at = 0;
    }
}

static struct domain *domain_of(struct instances *instances, pmInDom id)
{
    struct domain *domain = g_hash_table_lookup(instances->domains, GUINT_TO_POINTER(id));

    if (!domain) {
        domain = g_new0(struct domain, 1);
        domain->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        domain->labels = g_hash_table_new_full(NULL, NULL, NULL, labels_free);
        g_hash_table_insert(instances->domains, GUINT_TO_POINTER(id), domain);
    }
    return domain;
}

static void ask_for_names(struct domain *domain, pmInDom id)
{
    int *numbers = NULL;
    char **names = NULL;
    const int count = pmGetInDom(id, &numbers, &names);

    domain->has_asked = true;
    domain->named_at = clock_now();
    domain->labelled_at = 0;
    g_hash_table_remove_all(domain->names);
    for (int i = 0; i < count; i++)
        g_hash_table_insert(domain->names, GINT_TO_POINTER(numbers[i]), g_strdup(names[i]));
    if (count > 0) {
        free(numbers);
        free(names);
    }
}

char *instances_name(struct instances *instances, pmInDom id, int number)
{
    struct domain *domain = domain_of(instances, id);

    if (!domain->has_asked && !g_hash_table_contains(domain->names, GINT_TO_POINTER(number)))
        ask_for_names(domain, id);
    return g_strdup(g_hash_table_lookup(domain->names, GINT_TO_POINTER(number)))
               ?: g_strdup_printf("#%d", number);
}

static int compare_sets(const void *left, const void *right)
{
    const unsigned one = ((const pmLabelSet *)left)->inst,
                   other = ((const pmLabelSet *)right)->inst;

    return (one > other) - (one < other);
}

const json_t *instances_labels(struct instances *instances, pmInDom id, int number)
{
    struct domain *domain = domain_of(instances, id);

    if (!domain->labelled_at) {
        forget_labels(domain);
        domain->labelled_at = clock_now();
        domain->label_count = pmGetInstancesLabels(id, &domain->label_sets);
        if (domain->label_count > 0)
            qsort(domain->label_sets, (size_t)domain->label_count, sizeof(pmLabelSet),
                  compare_sets);
    }

    json_t *labels = g_hash_table_lookup(domain->labels, GINT_TO_POINTER(number));
    if (labels || domain->label_count <= 0)
        return labels;

    const pmLabelSet *set = bsearch(&(pmLabelSet){ .inst = (unsigned)number }, domain->label_sets,
                                    (size_t)domain->label_count, sizeof(pmLabelSet), compare_sets);
    labels = set && set->json ? json_loadb(set->json, set->jsonlen, 0, NULL) : NULL;
    g_hash_table_insert(domain->labels, GINT_TO_POINTER(number), labels);
    return labels;
}
