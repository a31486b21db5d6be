/* The sources at work, in the agent or in a command's dry run. */
#pragma once

#include "pmda/source.h"

struct source_set {
    const struct source *const *sources; /* the first is status_source */
    void *selves[SOURCE_LIMIT];
    struct source_context context;
    struct domains domains;

    /* The agent's own troubles, or NULL. */
    char *plan_problem;        /* why the plan in force may be out of date */
    const char *watch_problem; /* why edits go unheard */
    char *uevent_problem;      /* why new CPUs and drivers do */
    uint64_t asked_at;         /* since when the opener owes an answer, or NEVER */
};

/* hwperf.source.*, the configuration's state, and the machine's instances. Its `self` is the set.
 */
extern const struct source status_source;

/* The last two are for counters_new. The set must stay where it is until it is closed. */
void source_set_open(struct source_set *set, const struct source *const *sources,
                     const char *pcp_var_dir, unsigned pmda_domain, struct group_opener opener,
                     size_t descriptor_limit);
void source_set_close(struct source_set *set);

/* Takes over `plan`, and brings the counters, instances, names and sources into line with it. */
void source_set_adopt(struct source_set *set, struct plan *plan);

/* Calls `hook` in each source that has it. */
#define source_set_call(set, hook, ...)                                                            \
    for (unsigned id_ = 0; (set)->sources[id_]; id_++)                                             \
        if ((set)->sources[id_]->hook)                                                             \
    (set)->sources[id_]->hook((set)->selves[id_], ##__VA_ARGS__)

/* The domain of that number, or NULL. `owner`, which may be NULL, gets its source's number. */
const struct domain_type *sources_find_domain(const struct source *const *sources, unsigned number,
                                              unsigned *owner);
