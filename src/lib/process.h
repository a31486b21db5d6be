/* What the threads of one process share, and its life from first use through fork to exit. */
#pragma once

#include "lib/arena.h"
#include "lib/connection.h"
#include "lib/report_file.h"
#include "lib/thread.h"

struct process {
    struct setup *setup;
    struct arena arena;
    struct connection connection;
    struct profile profile;
    struct report_file report;
    GPtrArray *threads; /* struct thread */
    GPtrArray *spare;   /* those of them that have ended */
    GPtrArray *blocks;  /* struct call_block */
    int epoll;          /* what the helper thread waits on, or -1 */
    int wake;
    bool helped; /* the helper thread is running */
    time_t start_date;
    uint64_t start;
    uint64_t threads_seen;
    uint64_t refused_calls; /* past a limit */
    bool calls_are_cut;     /* there was no room to keep them all */
    struct process *parent; /* the copy that fork left; freeing it would only copy its pages */
};

/* NULL before first use. Like everything below but process_attach, it needs the lock. */
extern struct process *this_process;

/* Starts the library if need be, and sets this_thread. Returns an enum hwperf_status. */
int process_attach(void);

/* Adds up every thread's row for the region, in `sum`, which has room for a row. */
void process_sum(const struct process *process, const struct hwperf_region *region,
                 struct row *sum);

/* The corrected count in a reading. False if it was not counted, or hardly ran. */
bool process_estimate(const struct process *process, const uint64_t *reading, uint64_t uncounted,
                      unsigned event, uint64_t *value);

/* Takes in every thread's samples. It lends the lock meanwhile. */
void process_drain(const struct process *process);
