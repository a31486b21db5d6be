/*
 * The result of a fetch, in one region of memory. libpcp_pmda's pmdaFetch would allocate and free
 * each value by itself, which takes longer than working the values out.
 */
#pragma once

#include "pmda/registry.h"

/* As a metric_fetch. It frees nothing: a dynamic value is the answer's to free. */
typedef int answer_value(const struct entry *entry, unsigned instance, pmAtomValue *atom);

/* Takes the place of pmdaFetch's callbacks, once. */
void answer_connect(pmdaInterface *pmda);

/* As pmdaFetch. The result lasts until libpcp_pmda has sent it. */
int answer_fetch(const struct registry *registry, answer_value *get, int count, pmID *pmids,
                 pmdaResult **result, pmdaExt *pmda);
