#include "pmda/domains.h"

#include <jansson.h>

struct instance {
    char *name;
    char *labels;      /* as JSON, or NULL */
    unsigned position; /* in the list */
};

static void instance_free(void *data)
{
    struct instance *instance = data;

    g_free(instance->name);
    free(instance->labels);
    g_free(instance);
}

void domains_init(struct domains *domains)
{
    for (unsigned id = 0; id < DOMAIN_LIMIT; id++) {
        domains->table[id] = (pmdaIndom){ .it_indom = id };
        domains->lists[id] = g_array_new(FALSE, FALSE, sizeof(pmdaInstid));
        domains->subjects[id] = g_ptr_array_new();
        domains->by_number[id] = g_hash_table_new_full(NULL, NULL, NULL, instance_free);
    }
}

void domains_clear(struct domains *domains)
{
    for (unsigned id = 0; id < DOMAIN_LIMIT; id++) {
        g_array_unref(domains->lists[id]);
        g_ptr_array_unref(domains->subjects[id]);
        g_hash_table_unref(domains->by_number[id]);
    }
}

void domain_empty(struct domains *domains, unsigned id)
{
    domains->table[id].it_numinst = 0;
    g_array_set_size(domains->lists[id], 0);
    g_ptr_array_set_size(domains->subjects[id], 0);
    g_hash_table_remove_all(domains->by_number[id]);
}

static struct instance *find(const struct domains *domains, unsigned id, unsigned number)
{
    return id < DOMAIN_LIMIT ? g_hash_table_lookup(domains->by_number[id], GUINT_TO_POINTER(number))
                             : NULL;
}

static char *json_of(const struct label *labels)
{
    json_t *object = json_object();

    for (const struct label *label = labels; label->name; label++) {
        g_autofree char *text = label->text ? g_utf8_make_valid(label->text, -1) : NULL;

        if (text || label->number != NOWHERE)
            json_object_set_new(object, label->name,
                                text ? json_string(text) : json_integer(label->number));
    }

    char *json = json_object_size(object) ? json_dumps(object, JSON_COMPACT) : NULL;
    json_decref(object);
    return json;
}

const char *domain_add(struct domains *domains, unsigned id, unsigned number, const char *name,
                       const struct label *labels, const void *subject)
{
    if (find(domains, id, number))
        return find(domains, id, number)->name;

    struct instance *instance = g_new(struct instance, 1);

    *instance = (struct instance){ g_strdup(name), labels ? json_of(labels) : NULL,
                                   domains->lists[id]->len };
    g_hash_table_insert(domains->by_number[id], GUINT_TO_POINTER(number), instance);
    g_array_append_vals(domains->lists[id], &(pmdaInstid){ (int)number, instance->name }, 1);
    g_ptr_array_add(domains->subjects[id], (void *)subject);
    domains->table[id].it_set = &g_array_index(domains->lists[id], pmdaInstid, 0);
    domains->table[id].it_numinst++;
    return instance->name;
}

void domain_remove(struct domains *domains, unsigned id, unsigned number)
{
    const struct instance *instance = find(domains, id, number);
    GArray *list = domains->lists[id];

    if (!instance)
        return;

    const int last = g_array_index(list, pmdaInstid, list->len - 1).i_inst;
    find(domains, id, (unsigned)last)->position = instance->position;
    g_array_remove_index_fast(list, instance->position);
    g_ptr_array_remove_index_fast(domains->subjects[id], instance->position);
    domains->table[id].it_numinst--;
    g_hash_table_remove(domains->by_number[id], GUINT_TO_POINTER(number));
}

unsigned domain_size(const struct domains *domains, unsigned id)
{
    return domains->lists[id]->len;
}

bool domain_has(const struct domains *domains, unsigned id, unsigned number)
{
    return find(domains, id, number) != NULL;
}

const void *domain_subject(struct domains *domains, unsigned id, unsigned number)
{
    const pmdaIndom *list = &domains->table[id];
    unsigned position = domains->next[id];

    if (position >= (unsigned)list->it_numinst ||
        (unsigned)list->it_set[position].i_inst != number) {
        const struct instance *instance = find(domains, id, number);

        if (!instance)
            return NULL;
        position = instance->position;
    }
    domains->next[id] = position + 1;
    return domains->subjects[id]->pdata[position];
}

int domain_labels(const struct domains *domains, unsigned id, unsigned number, pmLabelSet **set)
{
    const struct instance *instance = find(domains, id, number);

    return instance && instance->labels ? pmdaAddLabels(set, "%s", instance->labels) : 0;
}
