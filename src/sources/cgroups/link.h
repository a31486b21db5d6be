/* The serving process's end of the socket to one accountant. It waits only in link_await. */
#pragma once

#include "pmda/source.h"
#include "sources/cgroups/ledger.h"

enum link_phase {
    LINK_LOADING,
    LINK_LOADED,
    LINK_COUNTING, /* from link_start on */
    LINK_STOPPING,
    LINK_STOPPED, /* all its counts have been heard */
    LINK_FAILED,
};

/* Times are by clock_now. */
struct link {
    enum link_phase phase;
    char *failure;
    struct accounts *accounts;
    struct ledger *ledger;
    unsigned waiting;    /* workloads that have no room */
    uint64_t told_until; /* all counts before this have been heard */
    uint64_t owed_since; /* from when an answer has been outstanding, or NEVER */
    uint64_t
        lent_late; /* since when it lacked counters, if that was too long; its owner clears it */
    uint64_t first_lent_at, last_lent_at; /* when the accountant acted on loans; 0 until it has */

    /* The rest is the link's own. */
    struct source_context *context;
    struct timer *alarm;
    struct watch channel;
    GArray *loans; /* struct loan, by CPU */
    bool must_lend, must_settle, must_report_all;
    uint64_t sent, answered;                      /* commands */
    uint64_t last_lend, last_settle, last_report; /* the numbers of those commands */
    uint64_t lending_since, report_at;
};

/* Takes over the socket and the accounts. It sets off `alarm` whenever its owner has work. */
struct link *link_new(struct source_context *context, int socket, struct accounts *accounts,
                      struct tree *tree, struct timer *alarm);
void link_free(struct link *link);

void link_start(struct link *link);
void link_stop(struct link *link);

/* Lends the counters that are open now, and takes back the others. */
void link_lend(struct link *link);

/* The same, and has the accountant wait until those are closed. */
void link_settle(struct link *link);
bool link_is_settling(const struct link *link);

/* Asks for the counts until now. False if it cannot. */
bool link_ask(struct link *link, bool idle_too);

/* Hears the rest of the report, or of a stop. False if that is not complete by the deadline. */
bool link_await(struct link *link, uint64_t deadline);
