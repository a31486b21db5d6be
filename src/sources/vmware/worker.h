/*
 * A child process that answers one question again and again, under a deadline.
 *
 * A late answer is dropped, and nobody waits for the child again until it has come. After a crash,
 * a hang, or an answer other than SOURCE_WORKING, the child is ended and nobody waits for it again
 * until a trial in the background has succeeded. Trials happen only while somebody asks, and ever
 * more rarely. SOURCE_ABSENT is final.
 */
#pragma once

#include "util/child.h"
#include "util/loop.h"
#include "util/status.h"

/* The first member of every answer. */
struct outcome {
    enum source_state state;
    char reason[400];
};

struct job {
    const char *process; /* the child's name */
    const char *subject; /* what is said to have hung or crashed */
    size_t answer_size;
    /* Runs in the child, and fills in a zeroed answer. */
    void (*answer)(void *answer);
};

struct worker;

/* Starts no process yet. */
struct worker *worker_new(const struct job *job, struct loop *loop);
void worker_free(struct worker *worker);

/*
 * Waits until `deadline`, or for 20 ms if that is later. The answer is fresh if its state is
 * SOURCE_WORKING; otherwise it is the latest failure. It lasts until the next call, or until the
 * loop runs.
 */
const void *worker_ask(struct worker *worker, uint64_t deadline);

/* Ends the child and forgets its failures. */
void worker_rest(struct worker *worker);

void outcome_set(struct outcome *outcome, enum source_state state, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
