/* The metrics that the agent serves, by name and by PMID. */
#pragma once

#include "pmda/metric.h"

/* A family's clusters follow those of the one before, and hold an item for every identifier. */
#define FIRST_FAMILY_CLUSTER 1024
#define FAMILY_CLUSTERS 256

struct entry {
    const struct metric *metric; /* its row, or its family's */
    void *subject;               /* for metric->fetch */
    const char *leaf;            /* in a family, its last name; it must outlive the registry */
    const char *about;           /* in a family, what goes before the family's summary; likewise */
    char *name;                  /* in full; this and the rest are set by registry_add */
    unsigned domain;
    pmDesc description;
};

struct registry;

struct registry *registry_new(unsigned pmda_domain);
void registry_free(struct registry *registry);

/* Does nothing if that PMID is there already. */
void registry_add(struct registry *registry, unsigned cluster, unsigned item,
                  struct metric_kind kind, unsigned domain, struct entry entry);

/* The same for an event's metric in a family, whose row is entry.metric. */
void registry_add_member(struct registry *registry, unsigned identifier, struct metric_kind kind,
                         unsigned domain, struct entry entry);

/* Takes out every metric that is in a family. */
void registry_empty_families(struct registry *registry);

/* Gives libpcp_pmda the table, if it has changed. Each m_user is a struct entry. */
void registry_publish(struct registry *registry, pmdaExt *pmda);

pmID registry_build_pmid(const struct registry *registry, unsigned cluster, unsigned item);

/* NULL, and PM_ID_NULL, if there is none. */
const struct entry *registry_entry(const struct registry *registry, pmID pmid);
pmID registry_pmid(const struct registry *registry, const char *name);

/* Borrowed full names of the metrics that are `name` or below it. The caller frees the array. */
GPtrArray *registry_below(const struct registry *registry, const char *name);
