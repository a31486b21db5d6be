/* What 'hwperf top' has read, step by step, live or from an archive. Times are seconds since 1970.
 */
#pragma once

#include "cli/client.h"
#include "cli/top_track.h"

#define BORROWED_PRESETS "topdown cgroups"

struct readings {
    const struct client *client;
    struct instances *instances;
    double start, end; /* of the step; equal before the first */
    char *problem;     /* why the last fetch failed, or NULL */

    double period;        /* between the archive's first samples */
    bool is_refused_loan; /* of those presets; for its caller to set */

    /* The rest is its own. */
    GHashTable *by_name, *by_pmid;
    bool has_new_names;
    unsigned step;
    pmHighResResult *next; /* a record that belongs to the next step */
};

struct readings *readings_new(const struct client *client);
void readings_free(struct readings *readings);

/* False before the first, and while pmcd does not answer. */
static inline bool readings_have_step(const struct readings *readings)
{
    return readings->end > readings->start && (!readings->problem || readings->client->is_archive);
}

/* Never NULL. Asking for a metric is what has it read, from the next step on. */
const struct track *readings_track(struct readings *readings, const char *name);

/* Stops reading those that nobody has asked for since the last call. */
void readings_drop_unused(struct readings *readings);

/* Takes a live step. If that fails, `problem` says why, and the next one reconnects. */
void readings_fetch(struct readings *readings);

/* Takes a first sample of the metrics that have had none, without ending the live step. */
void readings_catch_up(struct readings *readings);

/* Whether the source knows any of our counters. Only after a fetch or a seek. */
bool readings_has_agent(const struct readings *readings);

/* Takes a step of at least that many seconds, and at least one sample. False at `end`. */
bool readings_replay(struct readings *readings, double length, double end);

/* Makes the next step begin with the sample nearest to `time`. */
void readings_seek(struct readings *readings, double time);
