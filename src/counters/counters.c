#include "counters/counters.h"

#include "counters/lane.h"
#include "util/cpulist.h"
#include "util/each.h"

#include <errno.h>

/* For reading on a timer. A client's request is answered between two of these. */
#define TENDING_SLICE (20 * MILLISECOND)

struct counters {
    size_t descriptor_limit;
    struct plan *plan;
    unsigned generation; /* counts plans */
    enum pause_scope pause;
    GString *why_paused;
    struct round round;
    struct places places;
    GHashTable *series_by_name;
    GPtrArray *series;
    GHashTable *lanes_by_name;
    GPtrArray *lanes;     /* by CPU, so that a pass over them wakes each only once */
    unsigned next_tended; /* an index of those */
    struct gaps *gaps;
    bool has_reopened;   /* since the lanes were last compared with each other */
    GPtrArray *outdated; /* lanes to reopen, from the last to the first */
};

/* Where one PMU's encodings are opened, worked out once for all the events of a plan. */
struct lane_site {
    struct place *place;
    struct lane *lane; /* NULL if it must be spared */
};

/* An uncore PMU's many units have few CPUs, so reading those ahead would gain nothing. */
static void refresh_cpu(void *data, unsigned cpu)
{
    const struct counters *counters = data;

    for_each_pointer(const struct lane, lane, counters->lanes) {
        if (lane->cpu != cpu || lane->pmu_kind == PMU_UNCORE)
            continue;
        for_each_pointer(struct group, group, lane->groups)
            if (group->read_in != counters->round.number)
                group_read(group);
    }
}

struct counters *counters_new(struct group_opener opener, size_t descriptor_limit,
                              struct gaps *gaps)
{
    struct counters *counters = g_new0(struct counters, 1);

    counters->round = (struct round){ opener, .number = 1, .refresh_cpu = refresh_cpu, counters };
    counters->why_paused = g_string_new(NULL);
    counters->descriptor_limit = descriptor_limit;
    counters->gaps = gaps;

    places_init(&counters->places);
    counters->series_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    counters->series = g_ptr_array_new_with_free_func((GDestroyNotify)series_free);
    counters->lanes_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    counters->lanes = g_ptr_array_new_with_free_func((GDestroyNotify)lane_free);
    counters->outdated = g_ptr_array_new();
    return counters;
}

void counters_free(struct counters *counters)
{
    if (!counters)
        return;
    g_ptr_array_unref(counters->outdated);
    g_hash_table_unref(counters->lanes_by_name);
    g_ptr_array_unref(counters->lanes);
    g_hash_table_unref(counters->series_by_name);
    g_ptr_array_unref(counters->series);
    places_clear(&counters->places);
    plan_free(counters->plan);
    g_string_free(counters->why_paused, TRUE);
    g_free(counters);
}

struct series *counters_series(struct counters *counters, const char *name)
{
    struct series *series = g_hash_table_lookup(counters->series_by_name, name);

    if (!series) {
        series = series_new();
        series->why_paused = counters->why_paused;

        g_ptr_array_add(counters->series, series);
        g_hash_table_insert(counters->series_by_name, g_strdup(name), series);
    }
    return series;
}

static struct lane *lane_at(struct counters *counters, const struct pmu *pmu, struct lane_id id,
                            const struct place *place)
{
    /* By the PMU's name, because its index differs from plan to plan. */
    g_autofree char *name = g_strdup_printf("%d %u %s %s", id.kind, id.exclude,
                                            id.kind == LANE_SOFTWARE ? "" : pmu->name, place->name);
    struct lane *lane = g_hash_table_lookup(counters->lanes_by_name, name);

    if (!lane) {
        lane = lane_new(id.kind, &counters->round);
        g_ptr_array_add(counters->lanes, lane);
        g_hash_table_insert(counters->lanes_by_name, g_steal_pointer(&name), lane);
    }
    lane->turn = pmu->rotation_ms * MILLISECOND;
    lane->pmu_kind = pmu->kind;
    lane->quirks = pmu->quirks;
    return lane;
}

static const GArray *sites_of(struct counters *counters, GHashTable *known,
                              const struct encoding *encoding)
{
    const struct plan *plan = counters->plan;
    const struct pmu *pmu = plan_pmu(plan, encoding);
    const struct lane_id lane = group_lane(plan->pmus, encoding);
    void *key = GUINT_TO_POINTER(lane_number(lane));
    GArray *sites = g_hash_table_lookup(known, key);

    if (sites)
        return sites;
    sites = g_array_new(FALSE, FALSE, sizeof(struct lane_site));
    for_each_item(const struct cpu, cpu, plan->topology->cpus) {
        const bool counts = plan_counts_on(plan, encoding, cpu->id);

        /* A CPU that is left out is no member, but the memory behind a unit goes on working. */
        if (!counts && !(pmu->kind == PMU_UNCORE && cpu->online && cpulist_has(pmu->cpus, cpu->id)))
            continue;

        struct lane_site site = { .place = places_get(&counters->places, plan, pmu, cpu) };
        if (counts) {
            site.lane = lane_at(counters, pmu, lane, site.place);
            site.lane->cpu = cpu->id;
        }
        g_array_append_val(sites, site);
    }
    g_hash_table_insert(known, key, sites);
    return sites;
}

static void want(struct counters *counters, struct series *series, const struct lane_site *site,
                 const struct encoding *encoding, struct encoding_id id)
{
    struct counter *counter = series_make_counter(series, site->place);

    counter->gaps = &series->gaps;
    counter_join(counter);
    if (counter->status == COUNTER_DEPARTED || counter->status == COUNTER_SPARED ||
        !encoding_counts_the_same(&counter->encoding, encoding))
        group_release(counter, COUNTER_STARTING);

    counter->encoding = *encoding;
    counter->scale = fixed_point_from(encoding->scale);
    counter->id = id;
    counter->generation = counters->generation;
    if (site->lane) {
        g_ptr_array_add(site->lane->wanted, counter);
    } else {
        group_release(counter, COUNTER_SPARED);
        counter_begin_gap(counter);
    }
}

/* Returns how many of the `spare` descriptors it needs. */
static size_t want_event(struct counters *counters, GHashTable *known, uint32_t index, size_t spare)
{
    const struct planned_event *event = counters->plan->events->pdata[index];
    const GArray *encodings = event->event.encodings;
    struct series *series = counters_series(counters, event->name);
    size_t needed = 1; /* while a lane is reopened, it holds each event twice */

    series->event = event;
    series->gaps.parent =
        counters->gaps && event->source != NO_SOURCE ? &counters->gaps[event->source] : NULL;
    for_each_item(const struct encoding, encoding, encodings)
        needed += sites_of(counters, known, encoding)->len;
    series->out_of_descriptors = needed > spare;
    if (series->out_of_descriptors || needed == 1)
        return 0;

    for (uint32_t i = 0; i < encodings->len; i++) {
        const struct encoding *encoding = &g_array_index(encodings, struct encoding, i);
        const GArray *sites = sites_of(counters, known, encoding);

        for_each_item(const struct lane_site, site, sites)
            want(counters, series, site, encoding, (struct encoding_id){ index, i });
    }
    return needed;
}

static int compare_cpus(const void *left, const void *right)
{
    return (int)(*(struct lane *const *)left)->cpu - (int)(*(struct lane *const *)right)->cpu;
}

static void want_events(struct counters *counters)
{
    g_autoptr(GHashTable) known =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    const GPtrArray *events = counters->plan->events;
    size_t spare = counters->descriptor_limit;

    for (int configured = false; configured <= true; configured++)
        for (uint32_t index = 0; index < events->len; index++)
            if ((((const struct planned_event *)events->pdata[index])->line != 0) == configured)
                spare -= want_event(counters, known, index, spare);
    places_regroup(&counters->places);
    g_ptr_array_sort(counters->lanes, compare_cpus);
}

static int compare_growth(const void *left, const void *right)
{
    return lane_growth(*(struct lane *const *)right) - lane_growth(*(struct lane *const *)left);
}

static void find_outdated(struct counters *counters)
{
    g_autoptr(GHashTable) unfinished = g_hash_table_new(NULL, NULL);

    for_each_pointer(struct lane, lane, counters->outdated)
        g_hash_table_add(unfinished, lane);
    g_ptr_array_set_size(counters->outdated, 0);
    for_each_pointer(struct lane, lane, counters->lanes) {
        lane_abandon(lane);
        if (counters->pause == PAUSE_ALL
                ? lane->kind != LANE_SOFTWARE
                : counters->pause == PAUSE_CORE && lane->pmu_kind == PMU_CORE)
            lane_pause(lane);
        else if (lane_reconsider(lane) || lane_is_outdated(lane) ||
                 g_hash_table_contains(unfinished, lane))
            g_ptr_array_add(counters->outdated, lane);
    }
    /* Lanes that shrink go first, to free descriptors for those that grow. */
    g_ptr_array_sort(counters->outdated, compare_growth);
}

static void dismiss(const struct plan *plan, struct counter *counter)
{
    const struct cpu *cpu = counter->place->scope == SCOPE_CPU
                                ? topology_cpu(plan->topology, (unsigned)counter->place->cpu)
                                : NULL;

    group_release(counter, COUNTER_DEPARTED);
    /* An offline CPU has nothing to count, but anything else goes on uncounted. */
    counter->has_joined &= cpu && !cpu->online;
}

void counters_apply(struct counters *counters, struct plan *plan)
{
    plan_free(counters->plan);
    counters->plan = plan;
    counters->generation++;

    counters_begin_round(counters);
    for_each_pointer(struct lane, lane, counters->lanes) {
        lane_check_alive(lane);
        g_ptr_array_set_size(lane->wanted, 0);
    }
    for_each_pointer(struct series, series, counters->series)
        series->event = NULL;
    want_events(counters);
    for_each_pointer(struct series, series, counters->series)
        for_each_pointer(struct counter, counter, series->counters)
            if (counter && counter->generation != counters->generation)
                dismiss(plan, counter);
    find_outdated(counters);
    counters->round.found_dead = false;
}

void counters_set_paused(struct counters *counters, enum pause_scope scope, const char *reason)
{
    g_string_assign(counters->why_paused, reason);
    if (counters->pause == scope)
        return;
    counters->pause = scope;
    find_outdated(counters);
}

/*
 * Up to Cascade Lake, one directory stands for a channel on every socket, and opening it where the
 * socket lacks that channel gives EINVAL. That it opens elsewhere shows the encoding to be right.
 */
static void excuse_missing_boxes(const struct series *series)
{
    for_each_pointer(struct counter, counter, series->counters) {
        if (!counter || counter->status != COUNTER_FAILED || counter->error != EINVAL ||
            counter->place->scope != SCOPE_UNIT)
            continue;
        for_each_pointer(const struct counter, other, series->counters)
            if (other && other->group && other->encoding.type == counter->encoding.type)
                counter_stop(counter, COUNTER_UNSUPPORTED, clock_now());
    }
}

static void reconsider_lanes(struct counters *counters, uint64_t now)
{
    unsigned left = counters->lanes->len;

    for (; left && clock_now() < now + TENDING_SLICE; left--) {
        struct lane *lane = counters->lanes->pdata[counters->next_tended];

        counters->next_tended = (counters->next_tended + 1) % counters->lanes->len;
        if (lane_tend(lane, now) && !g_ptr_array_find(counters->outdated, lane, NULL))
            g_ptr_array_insert(counters->outdated, 0, lane);
    }
    counters->round.found_work = left > 0;
}

/*
 * Top-down lanes have one slots counter between them, and once a group does not fit, the kernel
 * skips all those after it. So every group on a core takes turns with the other lanes' too.
 */
static void count_rivals(struct counters *counters)
{
    g_autoptr(GArray) on_cpu = g_array_new(FALSE, TRUE, sizeof(unsigned));

    for_each_pointer(const struct lane, lane, counters->lanes) {
        if (lane->pmu_kind != PMU_CORE)
            continue;
        g_array_set_size(on_cpu, MAX(on_cpu->len, lane->cpu + 1));
        g_array_index(on_cpu, unsigned, lane->cpu) += lane->groups->len;
    }
    for_each_pointer(struct lane, lane, counters->lanes)
        if (lane->pmu_kind == PMU_CORE)
            lane_expect_rivals(lane, g_array_index(on_cpu, unsigned, lane->cpu));
}

uint64_t counters_tend(struct counters *counters)
{
    GPtrArray *outdated = counters->outdated;
    uint64_t next = NEVER;

    reconsider_lanes(counters, clock_now());
    for (; outdated->len; g_ptr_array_remove_index(outdated, outdated->len - 1)) {
        counters_begin_round(counters);
        if (!lane_reopen(outdated->pdata[outdated->len - 1]))
            break;
        counters->has_reopened = true;
    }
    if (counters->has_reopened && !outdated->len) {
        count_rivals(counters);
        for_each_pointer(const struct series, series, counters->series)
            excuse_missing_boxes(series);
        counters->has_reopened = false;
    }
    for_each_pointer(const struct lane, lane, counters->lanes)
        next = MIN(next, MIN(lane->check_at ?: NEVER, outdated->len ? NEVER : lane->renew_at ?: NEVER));
    return counters->round.found_work ? MIN(next, clock_now()) : next;
}

bool counters_are_opening(const struct counters *counters)
{
    return counters->outdated->len > 0;
}

const struct round *counters_round(const struct counters *counters)
{
    return &counters->round;
}

void counters_begin_round(struct counters *counters)
{
    counters->round.number++;
    counters->round.slow_reads = 0;
}

const struct plan *counters_plan(const struct counters *counters)
{
    return counters->plan;
}

const struct places *counters_places(const struct counters *counters)
{
    return &counters->places;
}
