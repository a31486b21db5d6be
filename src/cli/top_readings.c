#include "cli/top_readings.h"

#include "util/each.h"

/* pmlogger may write one sample as several records, within this many seconds. */
#define SAMPLE_SPREAD 1.0
#define JITTER 0.95

struct readings *readings_new(const struct client *client)
{
    struct readings *readings = g_new0(struct readings, 1);

    readings->client = client;
    readings->instances = instances_new();
    readings->by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)track_free);
    readings->by_pmid = g_hash_table_new(NULL, NULL);
    return readings;
}

void readings_free(struct readings *readings)
{
    g_clear_pointer(&readings->next, pmFreeHighResResult);
    g_hash_table_unref(readings->by_pmid);
    g_hash_table_unref(readings->by_name);
    instances_free(readings->instances);
    g_free(readings->problem);
    g_free(readings);
}

const struct track *readings_track(struct readings *readings, const char *name)
{
    struct track *track = g_hash_table_lookup(readings->by_name, name);

    if (!track) {
        track = track_new(name);
        g_hash_table_insert(readings->by_name, track->name, track);
        readings->has_new_names = true;
    }
    track->is_used = true;
    return track;
}

/* The caller frees the array. */
static GPtrArray *all_tracks(const struct readings *readings)
{
    GPtrArray *tracks = g_ptr_array_new();
    GHashTableIter each;
    void *track;

    for (g_hash_table_iter_init(&each, readings->by_name);
         g_hash_table_iter_next(&each, NULL, &track);)
        g_ptr_array_add(tracks, track);
    return tracks;
}

void readings_drop_unused(struct readings *readings)
{
    g_autoptr(GPtrArray) tracks = all_tracks(readings);

    for_each_pointer(struct track, track, tracks) {
        if (track->is_used) {
            track->is_used = false;
            continue;
        }
        g_hash_table_remove(readings->by_pmid, GUINT_TO_POINTER(track->description.pmid));
        g_hash_table_remove(readings->by_name, track->name);
    }
}

static enum track_kind kind_of(const struct track *track)
{
    if (g_str_has_prefix(track->name, "hwperf.rate."))
        return TRACK_RATE;
    if (track->description.type == PM_TYPE_AGGREGATE)
        return TRACK_CHUNKS;
    if (track->description.sem != PM_SEM_COUNTER)
        return TRACK_LEVEL;
    return g_str_equal(track->name, "hwperf.sample.function") ||
                   g_str_has_prefix(track->name, "hwperf.region.")
               ? TRACK_BIRTHS
               : TRACK_COUNTER;
}

static void look_up_names(struct readings *readings)
{
    g_autoptr(GPtrArray) tracks = all_tracks(readings);

    readings->has_new_names = false;
    for_each_pointer(struct track, track, tracks) {
        pmDesc description;
        pmID pmid = PM_ID_NULL;

        if (track->description.pmid != PM_ID_NULL ||
            pmLookupName(1, (const char **)&track->name, &pmid) < 1 ||
            pmLookupDesc(pmid, &description) < 0)
            continue;
        track->description = description;
        track->kind = kind_of(track);
        g_hash_table_insert(readings->by_pmid, GUINT_TO_POINTER(pmid), track);
    }
}

static void interrupt(const struct readings *readings)
{
    g_autoptr(GPtrArray) tracks = all_tracks(readings);

    for_each_pointer(struct track, track, tracks)
        track_interrupt(track);
    instances_begin_record(readings->instances, true);
}

static struct track *track_of(const struct readings *readings, const pmValueSet *values)
{
    return g_hash_table_lookup(readings->by_pmid, GUINT_TO_POINTER(values->pmid));
}

/* Frees the record. One with no metrics is an archive's mark. */
static void take_record(struct readings *readings, pmHighResResult *record)
{
    if (!record->numpmid)
        interrupt(readings);
    instances_begin_record(readings->instances, false);
    for (int i = 0; i < record->numpmid; i++) {
        struct track *track = track_of(readings, record->vset[i]);

        if (track)
            track_add(track, record->vset[i], pmtimespecToReal(&record->timestamp), readings->step,
                      readings->instances);
    }
    pmFreeHighResResult(record);
}

/* NULL if that fails, or there is nothing to fetch. */
static pmHighResResult *fetch(struct readings *readings, bool only_new)
{
    g_autoptr(GArray) pmids = g_array_new(FALSE, FALSE, sizeof(pmID));
    pmHighResResult *record = NULL;

    if (readings->problem && pmReconnectContext(readings->client->context) < 0)
        return NULL;
    if (readings->has_new_names || readings->problem)
        look_up_names(readings);
    g_clear_pointer(&readings->problem, g_free);

    g_autoptr(GPtrArray) tracks = all_tracks(readings);
    for_each_pointer(const struct track, track, tracks)
        if (track->description.pmid != PM_ID_NULL && !(only_new && track->record))
            g_array_append_val(pmids, track->description.pmid);
    if (!pmids->len)
        return NULL;

    const int changes = pmFetchHighRes((int)pmids->len, (pmID *)(void *)pmids->data, &record);
    if (changes < 0)
        readings->problem = g_strdup(pmErrStr(changes));
    if (changes < 0 || (changes & PMCD_AGENT_CHANGE && readings->step))
        interrupt(readings);
    readings->has_new_names |= changes > 0;
    return changes < 0 ? NULL : record;
}

void readings_fetch(struct readings *readings)
{
    pmHighResResult *record = fetch(readings, false);

    if (!record)
        return;
    readings->step++;
    readings->start = readings->end > 0 ? readings->end : pmtimespecToReal(&record->timestamp);
    readings->end = pmtimespecToReal(&record->timestamp);
    take_record(readings, record);
}

void readings_catch_up(struct readings *readings)
{
    pmHighResResult *record = fetch(readings, true);

    if (record)
        take_record(readings, record);
}

/* Other agents' counters, and what is logged once, do not. */
static bool sets_pace(const struct track *track)
{
    return track && track->kind != TRACK_LEVEL && g_str_has_prefix(track->name, "hwperf.");
}

bool readings_has_agent(const struct readings *readings)
{
    g_autoptr(GPtrArray) tracks = all_tracks(readings);

    for_each_pointer(const struct track, track, tracks)
        if (sets_pace(track))
            return true;
    return false;
}

static bool begins_sample(const struct readings *readings, const pmHighResResult *record)
{
    const bool is_later = pmtimespecToReal(&record->timestamp) > readings->end + SAMPLE_SPREAD;

    for (int i = 0; i < record->numpmid; i++) {
        const struct track *track = track_of(readings, record->vset[i]);

        if (sets_pace(track) && (is_later || track->time >= readings->end))
            return true;
    }
    return false;
}

static pmHighResResult *next_record(struct readings *readings)
{
    pmHighResResult *record = g_steal_pointer(&readings->next);
    const int status = record ? 0 : pmFetchHighResArchive(&record);

    if (status < 0 && status != PM_ERR_EOL && !readings->problem)
        readings->problem = g_strdup(pmErrStr(status));
    return status < 0 ? NULL : record;
}

bool readings_replay(struct readings *readings, double length, double end)
{
    double start = readings->end;

    readings->step++;
    for (pmHighResResult *record; (record = next_record(readings));) {
        const double time = pmtimespecToReal(&record->timestamp);
        const bool is_long_enough = readings->end - start > JITTER * length;

        if (begins_sample(readings, record)) {
            if (is_long_enough || time > end + 1e-6) {
                readings->next = record;
                break;
            }

            readings->end = time;
            start = start > 0 ? start : time;
        } else if (is_long_enough && (!record->numpmid || time > readings->end + SAMPLE_SPREAD)) {
            readings->next = record;
            break;
        }
        take_record(readings, record);
    }
    if (readings->end <= start)
        return false;
    readings->start = start;

    g_autoptr(GPtrArray) tracks = all_tracks(readings);
    for_each_pointer(struct track, track, tracks)
        track_expire(track, readings->end, readings->step);
    return true;
}

static void restart(struct readings *readings, double time)
{
    g_autoptr(GPtrArray) tracks = all_tracks(readings);

    for_each_pointer(struct track, track, tracks)
        track_restart(track);
    instances_begin_record(readings->instances, true);
    g_clear_pointer(&readings->next, pmFreeHighResResult);
    g_clear_pointer(&readings->problem, g_free);
    readings->start = readings->end = 0;
    client_seek(time);
}

void readings_seek(struct readings *readings, double time)
{
    const struct client *client = readings->client;

    if (readings->has_new_names) {
        look_up_names(readings);
        restart(readings, client->first);
        /* This also finds what is logged only once. The first step may be short, and any an outage.
         */
        for (int i = 0; i < 3 && readings_replay(readings, 0, client->last); i++)
            readings->period =
                MIN(readings->end - readings->start, i < 2 ? (double)INFINITY : readings->period);
    }
    restart(readings, MAX(client->first, time - readings->period / 2));
}
