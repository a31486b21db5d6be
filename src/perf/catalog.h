/* Every kind of name that a machine has, for listing them and for explaining one that is unknown.
 */
#pragma once

#include "perf/tracepoints.h"
#include "perf/vendor.h"

struct catalog {
    const struct pmus *pmus;
    struct vendor *vendor;
    struct tracepoints *tracepoints; /* see catalog_tracepoints */
    GPtrArray *known_names;          /* gathered for the first suggestion */
};

void catalog_init(struct catalog *catalog, const struct pmus *pmus, enum vendor_patience patience);
void catalog_clear(struct catalog *catalog);

/* Opened on first use. */
const struct tracepoints *catalog_tracepoints(struct catalog *catalog);

/* Lists every name that might work here. Some will not: only opening one tells. */
void catalog_list(struct catalog *catalog, catalog_visit *visit, void *data);

/* Whether it is written as Intel and AMD write their names. */
bool catalog_looks_like_a_vendors(const char *name);

/*
 * Fails with the best that can be said of a SPEC that is no event here. `libpfm`, which may be
 * NULL, is what that has said. It is ERROR_UNSUPPORTED if it may be another machine's.
 */
bool catalog_explain(struct catalog *catalog, const char *spec, const GError *libpfm,
                     GError **error);
