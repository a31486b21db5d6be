#include "cli/top_track.h"

#include <stdlib.h>

/* For how many records an instance that has gone is remembered, in case it was only in a gap. */
#define MEMORY 100
/* Of a step. Two metrics of one sample can be in different records. */
#define COVERAGE_SLACK 0.01

static void instance_free(void *data)
{
    struct track_instance *instance = data;

    g_free(instance->name);
    g_free(instance->text);
    g_free(instance);
}

struct track *track_new(const char *name)
{
    struct track *track = g_new0(struct track, 1);

    track->name = g_strdup(name);
    track->description.pmid = PM_ID_NULL;
    track->chunks = g_string_new(NULL);
    track->instances = g_hash_table_new_full(NULL, NULL, NULL, instance_free);
    return track;
}

void track_free(struct track *track)
{
    g_hash_table_unref(track->instances);
    g_string_free(track->chunks, TRUE);
    g_free(track->name);
    g_free(track);
}

void track_restart(struct track *track)
{
    if (track->kind == TRACK_LEVEL)
        return;
    g_hash_table_remove_all(track->instances);
    g_string_truncate(track->chunks, 0);
    track->time = track->span = 0;
    track->is_cut_off = false;
    track->had_values = track->has_gap = false;
}

void track_expire(struct track *track, double time, unsigned step)
{
    const bool is_late = time > track->time + 1.1 * track->period + 1;

    if (track->kind == TRACK_LEVEL) {
        if (is_late && track->period > 0 && track->description.sem != PM_SEM_DISCRETE &&
            track->description.type != PM_TYPE_STRING)
            track->record++;
    } else if (track->step != step && track->span > 0 && (is_late || track->is_cut_off)) {
        track_restart(track);
    } else if (is_late && track->span > 0) {
        track->has_gap = true;
    }
}

void track_interrupt(struct track *track)
{
    if (track->kind == TRACK_LEVEL)
        return;
    /* Another agent may give those numbers to others. */
    if (track->kind == TRACK_BIRTHS)
        g_hash_table_remove_all(track->instances);
    track->had_values = false;
    track->is_cut_off = true;
}

static void begin_step(struct track *track, unsigned step)
{
    GHashTableIter each;
    void *item;

    g_string_truncate(track->chunks, 0);
    track->step = step;
    track->span = 0;
    track->has_gap = false;
    for (g_hash_table_iter_init(&each, track->instances);
         g_hash_table_iter_next(&each, NULL, &item);) {
        struct track_instance *instance = item;

        instance->sum = instance->covered = 0;
        if (track->kind != TRACK_COUNTER && track->record - instance->record > MEMORY)
            g_hash_table_iter_remove(&each);
    }
}

static void take_level(const struct track *track, struct track_instance *instance, int format,
                       const pmValue *value)
{
    const int type = track->description.type;
    pmAtomValue atom = { 0 };

    instance->sum = VALUE_NONE;
    g_clear_pointer(&instance->text, g_free);
    if (pmExtractValue(format, value, type, &atom, type == PM_TYPE_STRING ? type : PM_TYPE_DOUBLE))
        return;
    if (type == PM_TYPE_STRING)
        instance->text = atom.cp;
    else if (isfinite(atom.d))
        instance->sum = atom.d;
}

static void take_count(const struct track *track, struct track_instance *instance, int format,
                       const pmValue *value)
{
    const bool is_new = !instance->record;
    pmAtomValue atom = { 0 };

    pmExtractValue(format, value, track->description.type, &atom, PM_TYPE_U64);
    if (is_new && track->time > 0 && !(track->kind == TRACK_BIRTHS && track->had_values))
        instance->sum = VALUE_NONE;
    else if (!is_new && (instance->record != track->record - 1 || atom.ull < instance->count))
        instance->sum = VALUE_GAP;
    else if (track->time > 0)
        instance->sum += (double)(atom.ull - instance->count);
    instance->count = atom.ull;
}

/* Those of the first record are about the time before it. */
static void take_chunks(const struct track *track, int format, const pmValue *value)
{
    if (track->time > 0 && format != PM_VAL_INSITU && value->value.pval->vlen > PM_VAL_HDR_SIZE)
        g_string_append_len(track->chunks, value->value.pval->vbuf,
                            value->value.pval->vlen - PM_VAL_HDR_SIZE);
}

static void take(const struct track *track, struct track_instance *instance, int format,
                 const pmValue *value, double elapsed)
{
    pmAtomValue rate = { 0 };

    if (track->kind == TRACK_LEVEL)
        take_level(track, instance, format, value);
    else if (track->kind == TRACK_CHUNKS)
        take_chunks(track, format, value);
    else if (track->kind != TRACK_RATE)
        take_count(track, instance, format, value);
    else if (pmExtractValue(format, value, track->description.type, &rate, PM_TYPE_DOUBLE) == 0)
        instance->sum += rate.d * elapsed;
    instance->record = track->record;
    instance->covered += elapsed;
}

static GHashTable *index_by_name(const struct track *track)
{
    GHashTable *by_name = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter each;
    void *item;

    for (g_hash_table_iter_init(&each, track->instances);
         g_hash_table_iter_next(&each, NULL, &item);)
        g_hash_table_insert(by_name, ((struct track_instance *)item)->name, item);
    return by_name;
}

/*
 * A name that comes under a new number stays one instance: a workload gets one when its runtime
 * names it, and when it returns. Takes `name`.
 */
static struct track_instance *admit(struct track *track, GHashTable *by_name, int number,
                                    char *name)
{
    struct track_instance *instance = name ? g_hash_table_lookup(by_name, name) : NULL;

    if (instance) {
        g_free(name);
        g_hash_table_steal(track->instances, GINT_TO_POINTER(instance->number));
        /* One that has been away begins at zero again. */
        if (instance->record != track->record - 1)
            instance->count = instance->record = 0;
    } else {
        instance = g_new0(struct track_instance, 1);
        instance->name = name;
    }
    instance->number = number;
    g_hash_table_insert(track->instances, GINT_TO_POINTER(number), instance);
    return instance;
}

void track_add(struct track *track, const pmValueSet *values, double time, unsigned step,
               struct instances *instances)
{
    const double elapsed = track->time > 0 ? time - track->time : 0;
    const pmInDom domain = track->description.indom;
    g_autoptr(GHashTable) by_name = NULL;

    if (track->step != step)
        begin_step(track, step);
    track->record++;
    for (const pmValue *value = values->vlist; value < values->vlist + MAX(values->numval, 0);
         value++) {
        const int number = domain == PM_INDOM_NULL ? (int)PM_IN_NULL : value->inst;
        struct track_instance *instance =
            g_hash_table_lookup(track->instances, GINT_TO_POINTER(number));

        if (!instance) {
            char *name = domain == PM_INDOM_NULL ? NULL : instances_name(instances, domain, number);

            by_name = by_name ?: index_by_name(track);
            instance = admit(track, by_name, number, name);
        }
        take(track, instance, values->valfmt, value, elapsed);
    }
    /* A client's first fetch of a rate has no value. */
    track->has_gap |= track->is_cut_off || (values->numval <= 0 && track->time > 0);
    track->is_cut_off = false;
    track->had_values = values->numval > 0;
    track->span += elapsed;
    track->period = MAX(elapsed, 0);
    track->time = time;
}

const struct track_instance *track_find(const struct track *track, const char *name)
{
    const struct track_instance *first = NULL;
    GHashTableIter each;
    void *item;

    for (g_hash_table_iter_init(&each, track->instances);
         g_hash_table_iter_next(&each, NULL, &item);) {
        const struct track_instance *instance = item;

        if (name
                ? g_strcmp0(instance->name, name) == 0
                : instance->record == track->record && (!first || instance->number < first->number))
            first = instance;
    }
    return first;
}

static const struct track_instance *instance_of(const struct track *track, int number)
{
    const bool is_single = track->description.indom == PM_INDOM_NULL;

    return !is_single && number == (int)PM_IN_NULL
               ? track_find(track, NULL)
               : g_hash_table_lookup(track->instances,
                                     GINT_TO_POINTER(is_single ? (int)PM_IN_NULL : number));
}

static double value_of(const struct track *track, const struct track_instance *instance)
{
    if (!instance)
        return VALUE_NONE;
    if (track->kind == TRACK_LEVEL)
        return instance->record == track->record ? instance->sum : VALUE_NONE;
    if (track->has_gap || (track->kind == TRACK_COUNTER && instance->record != track->record))
        return isnan(instance->sum) ? VALUE_NONE : VALUE_GAP;
    return track->span > 0 ? instance->sum / track->span : VALUE_NONE;
}

double track_value(const struct track *track, int number)
{
    return value_of(track, instance_of(track, number));
}

static double coverage(const struct track *track, const struct track_instance *instance)
{
    return instance && track->span > 0 ? instance->covered / track->span : 0;
}

double track_value_beside(const struct track *track, const struct track *presence, int number)
{
    const struct track_instance *instance = instance_of(track, number);
    const double value = value_of(track, instance);
    const double covered = coverage(track, instance) + COVERAGE_SLACK;
    const bool comes_and_goes = track->kind == TRACK_BIRTHS || track->kind == TRACK_RATE;

    return comes_and_goes && presence && isfinite(value) && covered < 1 &&
                   covered < coverage(presence, instance_of(presence, number))
               ? VALUE_GAP
               : value;
}

const char *track_text(const struct track *track, const char *name)
{
    const struct track_instance *instance = track_find(track, name);

    return instance && instance->record == track->record ? instance->text : NULL;
}

const char *track_last_text(const struct track *track, int number)
{
    const struct track_instance *instance = instance_of(track, number);

    return instance ? instance->text : NULL;
}
