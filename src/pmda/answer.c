#include "pmda/answer.h"

#include <obstack.h>
#include <string.h>

#define obstack_chunk_alloc g_malloc
#define obstack_chunk_free g_free
#define CHUNK_SIZE (64 << 10)

/* libpcp_pmda gives its callbacks nothing to find it by. */
static struct obstack memory;

static int give_nothing(pmdaMetric *row, unsigned instance, pmAtomValue *atom)
{
    (void)row, (void)instance, (void)atom;
    return PMDA_FETCH_NOVALUES;
}

static void release(pmdaResult *result)
{
    obstack_free(&memory, result);
}

void answer_connect(pmdaInterface *pmda)
{
    obstack_begin(&memory, CHUNK_SIZE);
    pmdaSetFetchCallBack(pmda, give_nothing);
    pmdaSetResultCallBack(pmda, release);
}

static inline pmValueBlock *block_of(int type, const void *bytes, size_t size)
{
    pmValueBlock *block = obstack_alloc(&memory, (int)(sizeof(*block) + size));

    *block = (pmValueBlock){ .vtype = (unsigned char)type,
                             .vlen = (PM_VAL_HDR_SIZE + size) & PM_VAL_VLEN_MAX };
    memcpy((char *)block + PM_VAL_HDR_SIZE, bytes, size);
    return block;
}

/* Returns the value's format. */
static int store(pmValue *value, int type, const pmAtomValue *atom)
{
    switch (type) {
    case PM_TYPE_32:
    case PM_TYPE_U32:
        value->value.lval = atom->l;
        return PM_VAL_INSITU;
    case PM_TYPE_STRING:
        value->value.pval = block_of(type, atom->cp, strlen(atom->cp) + 1);
        break;
    case PM_TYPE_AGGREGATE:
    case PM_TYPE_EVENT:
        value->value.pval = block_of(type, atom->vbp->vbuf, atom->vbp->vlen - PM_VAL_HDR_SIZE);
        break;
    default:
        value->value.pval = block_of(type, &atom->ull, sizeof(atom->ull));
    }
    return PM_VAL_SPTR;
}

static pmValueSet *set_of(pmID pmid, int room)
{
    pmValueSet *set = obstack_alloc(&memory, (int)(sizeof(*set) + (size_t)room * sizeof(pmValue)));

    *set = (pmValueSet){ pmid, 0, PM_VAL_INSITU };
    return set;
}

static pmValueSet *values_of(const struct entry *entry, answer_value *get, pmdaExt *pmda)
{
    const pmDesc *description = &entry->description;
    const int room = entry->domain ? pmda->e_indoms[entry->domain].it_numinst : 1;
    pmValueSet *set = set_of(description->pmid, room);
    int status = PMDA_FETCH_NOVALUES;

    __pmdaStartInst(description->indom, pmda);
    for (int instance; set->numval < room && __pmdaNextInst(&instance, pmda);) {
        pmValue *value = set->vlist + set->numval;
        pmAtomValue atom;

        value->inst = entry->domain ? instance : (int)PM_IN_NULL;
        status = get(entry, (unsigned)value->inst, &atom);
        if (status <= 0)
            continue;
        set->valfmt = store(value, description->type, &atom);
        set->numval++;
        if (status == PMDA_FETCH_DYNAMIC)
            g_free(atom.cp);
    }
    set->numval = set->numval ?: status;
    return set;
}

int answer_fetch(const struct registry *registry, answer_value *get, int count, pmID *pmids,
                 pmdaResult **result, pmdaExt *pmda)
{
    pmdaResult *head = NULL;
    /* Only this can note which client asks, and tell pmcd that the names have changed. */
    const int status = pmdaFetch(1, pmids, &head, pmda);

    if (status < 0)
        return status;
    free(head->vset[0]);

    pmdaResult *all = *result =
        obstack_alloc(&memory, (int)(sizeof(*all) + (size_t)count * sizeof(pmValueSet *)));
    *all = (pmdaResult){ .timestamp = head->timestamp, .numpmid = count };

    pmValueSet **sets = all->vset;
    for (int i = 0; i < count; i++) {
        const struct entry *entry = registry_entry(registry, pmids[i]);

        sets[i] = entry ? values_of(entry, get, pmda) : set_of(pmids[i], 0);
        sets[i]->numval = entry ? sets[i]->numval : PM_ERR_PMID;
    }
    return status;
}
