/*
 * What one client has been given, so that it can compute no rate across a gap.
 *
 * A source starts a counter again from zero after a gap, and says when. That is not enough: by the
 * client's next fetch the counter may have passed its old value. So the client's first fetch after
 * a gap has no value, which is all that live tools need. The next has one well below its last,
 * because replay interpolates across missing values and honours only a fall.
 */
#pragma once

#include "pmda/metric.h"

/* Which value is meant. */
struct value_id {
    pmID metric;
    unsigned domain;
    unsigned instance;
};

/* Shared by all clients' histories. */
struct history_room {
    const struct domains *domains;
    size_t values;  /* how many more can be remembered; others are given only until a gap */
    size_t reserve; /* the last of those, which not every client may use */
};

struct history;

/* `is_inherited` says that an earlier agent may have served the client. */
struct history *history_new(struct history_room *room, bool is_inherited);
void history_free(struct history *history);

void history_allow_reserve(struct history *history, bool is_allowed);

/* Whether the client has ever been given less than a source's count. */
bool history_has_offset(const struct history *history);

/* Call before each fetch, with the time by clock_now. */
void history_begin_fetch(struct history *history, uint64_t now);

/*
 * Makes a counter's value what the client is to get. False if that is nothing: after a gap, or if
 * its age would spoil a rate over this client's interval.
 */
bool history_give_count(struct history *history, struct value_id id, struct value *value);

/*
 * Turns a counter's value into its rate since this client's last, as a double. A newborn counter
 * needs no last value, only a last fetch. False if there is no rate.
 */
bool history_give_rate(struct history *history, struct value_id id, struct value *value);

/* For a state: whether there has been a gap since the last call for that value. */
bool history_has_gap(struct history *history, struct value_id id, uint64_t restarted_at);
