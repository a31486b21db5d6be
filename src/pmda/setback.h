/* Why a source's helper has failed. The machine may have changed, so the next waits for a plan. */
#pragma once

#include "pmda/source.h"
#include "util/backoff.h"

/* A helper that owes an answer for this long has failed, and one that lasts this long is well. */
#define HELPER_STUCK_AFTER (60 * SECOND)

struct setback {
    char *cause; /* until setback_forget */

    /* The rest is the setback's own. */
    struct source_context *context;
    const char *source;
    struct timer retry;
    struct backoff backoff;
    uint64_t noted_at;
};

struct setback setback_for(struct source_context *context, const char *source);

/* Logs the cause if it is new, and asks for a plan after a delay that grows with each failure. */
void setback_note(struct setback *setback, const char *cause);

/* Withdraws the wish for a plan. It must precede the end of the setback, as must setback_forget. */
void setback_cancel(struct setback *setback);
void setback_forget(struct setback *setback);
