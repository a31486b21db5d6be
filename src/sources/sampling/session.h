/* The serving process's side of sampling: keeps a profiler running, and passes on what it tells. */
#pragma once

#include "pmda/source.h"
#include "sources/sampling/protocol.h"

struct session;

/* `hear` gets the start and end, tallies, records, losses, and UPDATE_GAP once a gap has ended. */
struct session *session_new(struct source_context *context,
                            void (*hear)(void *data, const struct update *update), void *data);
void session_free(struct session *session);

/*
 * Keeps the profiler if the new plan asks the same of it. Otherwise stops it, and once it has told
 * its last, asks for another.
 */
void session_replan(struct session *session);

/* As source.take_helper. */
void session_take_profiler(struct session *session, int socket, const GError *error);

/* Gives up the hardware counters, if it has any, until the next plan. */
void session_pause(struct session *session);
bool session_is_pausing(const struct session *session);

/* Hears of every sample so far, unless the profiler is too busy to tell in a few milliseconds. */
void session_drain(struct session *session);

/* Whether overflows are told one by one. Unless they are, no address reaches this process. */
void session_want_records(struct session *session, bool wanted);

/* By how many nanoseconds what has been heard may be behind; 0 if session_drain has succeeded. */
uint64_t session_age(const struct session *session);

/* Whether there is one that may yet be heard, even if it is starting or stopping. */
bool session_has_profiler(const struct session *session);

/* Whether a profiler runs, however far behind. */
bool session_is_running(const struct session *session);

/* As source.state. */
enum source_state session_state(struct session *session, GString *reason);
