/* What one perf has said about one machine, and the file that remembers it. */
#pragma once

#include "perf/perf_output.h"

struct perf_name {
    const char *group, *description;
    bool is_asked; /* if it then has no codes, perf has refused it */
    GArray *codes; /* struct perf_code, or NULL */
};

struct perf_code {
    const char *pmu;
    uint64_t config[CONFIG_WORDS];
    double scale;
    const char *unit;
};

struct perf_answers {
    char *path; /* of the file */
    char *key;  /* differs if perf, the kernel, the processor or its PMUs do */
    GStringChunk *texts;
    bool is_listed;
    const char *refusal; /* why perf's names are not used, or NULL */
    const char *failure; /* why the last asking failed, or NULL */
    bool is_missing;     /* that failure was of a stand-in for a perf that is not installed */
    int64_t failed_at;   /* by g_get_real_time */
    GPtrArray *order;    /* the names, as perf lists them */
    GHashTable *names;   /* struct perf_name, by its name in lower case */
};

/* With what the file has, if that is for this `perf` and machine, and nobody else could write it.
 */
struct perf_answers *perf_answers_load(const char *perf, const struct pmus *pmus);
void perf_answers_free(struct perf_answers *answers);

/* Replaces the file in one step. */
bool perf_answers_save(const struct perf_answers *answers);

/* Both copy their texts. A name that is there already stays, and a code needs its name. */
void perf_answers_add_name(struct perf_answers *answers, const struct catalog_entry *entry);
void perf_answers_add_code(struct perf_answers *answers, const char *name, struct perf_code code);
