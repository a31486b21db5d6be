/* The serving process's handle on the opener. */
#pragma once

#include "agent/opener_protocol.h"

struct opener {
    pid_t pid;
    int socket;    /* readable when an answer has come, or when the opener has died */
    int inotify;   /* readable when the configuration may have changed */
    uint64_t plan; /* the number of the last one received */
    bool lost;
};

/* Forks the opener. Call it before dropping privilege, and before opening anything of pmcd's. */
bool opener_start(struct opener *opener, const struct part_type *const *types,
                  const char *config_path, GError **error);

/* Ends the opener and waits for it. */
void opener_stop(struct opener *opener);

/* Asks for a plan or a helper, and returns at once. Ask nothing more until it has been received. */
void opener_ask(struct opener *opener, enum request_kind kind, uint32_t argument);

/* Waits for the answer. NULL with no error means that nothing has changed. */
struct plan *opener_receive_plan(struct opener *opener, GError **error);

/* Likewise. Returns the helper's socket, or -1. */
int opener_receive_helper(struct opener *opener, GError **error);

struct group_opener opener_for_groups(struct opener *opener);
