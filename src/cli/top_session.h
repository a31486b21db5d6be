/* What 'hwperf top' is looking at, whichever way it shows that. */
#pragma once

#include "cli/top_draw.h"
#include "util/clock.h"

#define TOO_FEW_SAMPLES "a rate needs two samples, and this part of the archive has fewer"

struct top_session {
    struct client client;
    struct readings *readings;
    double interval;    /* seconds in a step; on an archive, 0 is one sample */
    unsigned steps;     /* how many are still to be shown, or UINT_MAX */
    unsigned rows;      /* at most this many of a table are printed */
    int loan;           /* the connection to the agent that keeps presets on, or -1 */
    uint64_t borrow_at; /* by clock_now; NEVER if it is not to */

    unsigned wanted_tables; /* a bit for each that is read */
    enum table_id table;    /* the one that is shown */
    unsigned tries;         /* steps in which workloads may yet take the place of the CPUs */
    bool is_catching_up;    /* the table was chosen in this step, so it has no values yet */
    struct machine machine;
    struct table tables[TABLE_COUNT];
    int sorted_by[TABLE_COUNT]; /* a column, or BY_NAME */
    bool is_reversed;

    uint64_t due_at; /* the next live step, by clock_now */
};

/* Takes the first sample, which has no rates yet. */
bool session_begin(struct top_session *session, GError **error);
void session_end(struct top_session *session);

/* Live, this takes a step now. On an archive it is false, and changes nothing, at the end. */
bool session_step(struct top_session *session);

/* On an archive: the step that begins nearest to `time`, or else the last. */
void session_jump(struct top_session *session, double time);

/* On an archive: the step before this one, however long ago that was. */
void session_step_back(struct top_session *session);

/* Brings the next live step forward, for someone who is waiting for it. */
void session_hurry(struct top_session *session);

/* Live, that table has values from the next step, which comes soon. */
void session_choose_table(struct top_session *session, enum table_id id);

/* Sorts that table, and says how it is to be drawn but for which rows. */
struct table_layout session_sort(struct top_session *session, enum table_id id);

/* These show the steps, and return the exit status. */
int top_print(struct top_session *session, bool as_json);
int top_interact(struct top_session *session);
