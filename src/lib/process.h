/* What the threads of one process share, and its life from first use through fork to exit. */
#pragma once

#include "lib/arena.h"
#include "lib/connection.h"
#include "lib/report_file.h"
#include "lib/tree.h"

struct process {
    struct setup *setup;
    pid_t pid;
    struct run run;
    struct journal journal;
    struct tree tree;
    struct arena arena;
    struct connection connection;
    struct profile profile;
    struct report_file report;
    GPtrArray *threads;   /* struct thread */
    GPtrArray *spare;     /* those of them that have ended */
    unsigned block_count; /* of kept calls */
    int epoll;            /* what the helper thread waits on, or -1 */
    int wake;
    bool helped;         /* the helper thread is running */
    uint64_t start_date; /* on the real-time clock */
    uint64_t threads_seen;
    uint64_t refused_calls; /* past a limit */
    bool calls_are_cut;     /* there was no room to keep them all */
    bool is_unsaved;        /* the user has been told that the journal cannot be written */
    struct process *parent; /* the copy that fork left; freeing it would only copy its pages */
};

/* NULL before first use. Like everything below but process_attach, it needs the lock. */
extern struct process *this_process;

/* Starts the library if need be, and sets this_thread. False, with a complaint, without memory. */
bool process_attach(void);

/* Claims a file for the report that the settings ask for. */
bool process_claim_report(struct process *process, GError **error);

/* Takes in every thread's samples. It lends the lock meanwhile. */
void process_drain(const struct process *process);
