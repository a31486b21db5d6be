/* Which of an event's PMUs really count it. Some open what they cannot count, and say nothing. */
#pragma once

#include "perf/event.h"

/*
 * Takes out the encodings whose counts would be wrong: such a core type or box is no member. Fails
 * with ERROR_UNSUPPORTED, and the reason, if that leaves none.
 */
bool members_select(const struct pmus *pmus, struct event *event, GError **error);
