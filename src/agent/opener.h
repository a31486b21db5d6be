/* The serving process's handle on the opener. */
#pragma once

#include "agent/opener_protocol.h"
#include "agent/opener_service.h"
#include "util/closer.h"

struct opener {
    pid_t pid;
    int socket;          /* readable when an answer has come, or when the opener has died */
    int inotify;         /* readable when a watched file may have changed; or a negative errno */
    uint64_t plan;       /* the number of the last one received */
    char *watch_problem; /* why changes to the files go unheard, or NULL */
    uint32_t borrowed;   /* for the next plan; see struct config */
    bool lost;

    enum request_kind asked; /* while its answer is outstanding */
    uint32_t argument;
    uint64_t asked_at;
    uint64_t quiet_until; /* nothing is asked before then */

    struct closer *closer;       /* NULL once the loop has ended */
    struct open_request request; /* the latest */
    struct open_result result;   /* of that; its count is 0 once it has been taken */
};

/* Forks the opener. Call it before dropping privilege, and before opening anything of pmcd's. */
bool opener_start(struct opener *opener, const struct part_type *const *types,
                  const struct opener_files *files, GError **error);

/* Ends the opener, and waits a little for it. */
void opener_stop(struct opener *opener);

static inline bool opener_is_free(const struct opener *opener)
{
    return !opener->asked && clock_now() >= opener->quiet_until;
}

/* Asks a free opener for a plan or a helper. Receive the answer once the socket is readable. */
void opener_ask(struct opener *opener, enum request_kind kind, uint32_t argument);

/* NULL with no error means that nothing has changed. */
struct plan *opener_receive_plan(struct opener *opener, GError **error);

/* Returns the helper's socket, or -1. */
int opener_receive_helper(struct opener *opener, GError **error);

/* Keeps the result for the group_opener, until opener_drop_group. */
void opener_receive_group(struct opener *opener);
void opener_drop_group(struct opener *opener);

struct group_opener opener_for_groups(struct opener *opener);
