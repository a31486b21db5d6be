/* A source of metrics, and all that the agent and 'hwperf check' know of it. */
#pragma once

#include "counters/counters.h"
#include "plan/identifiers.h"
#include "pmda/checkup.h"
#include "pmda/clients.h"
#include "pmda/registry.h"
#include "pmda/server.h"
#include "util/task.h"

/* All that a source may use. It outlasts the source. */
struct source_context {
    const struct plan *plan; /* in force; each `replan` follows a change of it */
    struct counters *counters;
    struct identifiers *identifiers;
    struct domains *domains;
    struct registry *registry;
    struct clients *clients;
    struct loop *loop;
    struct tasks *tasks;
    const char *socket_problem; /* why nobody can connect, or "" */
    uint64_t fetches;           /* lets a source refresh once for each fetch that needs it */
    unsigned asked_families;    /* a bit for each that the current fetch has a metric of */
    uint64_t deadline;          /* by when the current fetch must stop waiting for helpers */
    enum pause_scope pause;     /* which counters are on loan */
    const char *why_paused;     /* while any are */

    struct gaps
        gaps[SOURCE_LIMIT]; /* each source's; the counters add those of its planned events */

    /* A source sets these, and the agent clears them as it acts. */
    bool wants_plan;
    bool wants_helper[SOURCE_LIMIT]; /* `take_helper` follows */
};

struct domain_type {
    unsigned number;
    const char *summary;
    bool grows_unannounced; /* so `refresh` must precede a listing of its instances */
    /* Optional. Without it, a client that names a container gets none of the domain's values. */
    bool (*is_in_container)(const void *subject, const char *container);
};

/*
 * Only `name`, `metrics` and `state` are needed. A table ends with a row of zeros. A list of
 * sources is by number, which is each one's instance in source.state and its metrics' cluster, and
 * ends with NULL.
 */
struct source {
    const char *name;
    struct part_type part;
    const struct domain_type *domains;
    const struct metric *metrics;  /* their subject is `self` */
    const struct metric *families; /* subtrees that `replan` fills; an item is a family's number */

    /*
     * The size of `self`, a zeroed struct that is made and freed for it. Its first member is set to
     * point at the context. With no size, `self` is that of the source before.
     */
    size_t size;
    void (*open)(void *self);
    void (*close)(void *self);
    /* The first plan is a placeholder, in which no part has details. */
    void (*replan)(void *self);
    /* After counters have been opened or closed. */
    void (*regrouped)(void *self);
    /* Before a fetch of any of its metrics, while their instances may still change. */
    void (*refresh)(void *self);
    /* Start to close what context.pause covers. `replan` follows when that has become less. */
    void (*pause)(void *self);
    bool (*is_pausing)(void *self); /* it has yet to finish that */
    /* Also brings its gaps up to date. `reason` may be NULL. */
    enum source_state (*state)(void *self, GString *reason);

    /* Takes over the socket to part.helper, started for the plan in force; or gets -1 and why. */
    void (*take_helper)(void *self, int socket, const GError *error);
    void (*client_gone)(void *self, int client);
    const struct offer *offer; /* to clients of the agent's socket */
    void (*check)(void *self, struct checkup *checkup);
};
