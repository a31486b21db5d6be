/* The serving process's handle on the opener. */
#pragma once

#include "agent/opener_protocol.h"

struct opener {
    pid_t pid;
    int socket;    /* readable when a plan has come, or when the opener has died */
    int inotify;   /* readable when the configuration may have changed */
    int sampler;   /* came with the last plan and has not been taken; or -1 */
    uint64_t plan; /* the number of the last one received */
    bool lost;
};

/* Forks the opener. Call it before dropping privilege, and before opening anything of pmcd's. */
bool opener_start(struct opener *opener, const char *config_path, GError **error);

/* Ends the opener and waits for it. */
void opener_stop(struct opener *opener);

/* Asks for a plan and returns at once. Nothing may be opened until it has been received. */
void opener_request_plan(struct opener *opener, uint32_t plan_flags);

/* Waits for the answer. NULL with no error means that nothing has changed. */
struct plan *opener_receive_plan(struct opener *opener, GError **error);

/* The socket of the sampler that came with the last plan, or -1. The caller closes it. */
int opener_take_sampler(struct opener *opener);

struct group_opener opener_for_groups(struct opener *opener);
