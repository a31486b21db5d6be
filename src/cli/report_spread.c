#include "cli/report_spread.h"

#include "util/each.h"

struct gathered {
    struct report_part part;
    bool is_open;
};

struct process_parts {
    struct report *report;
    GHashTable *by_key[SPREAD_LEVELS];
    GPtrArray *all[SPREAD_LEVELS]; /* struct gathered */
};

static unsigned region_hash(const void *part)
{
    return g_direct_hash(((const struct report_part *)part)->region);
}

static gboolean region_equal(const void *one, const void *other)
{
    return ((const struct report_part *)one)->region == ((const struct report_part *)other)->region;
}

static unsigned thread_hash(const void *part)
{
    return region_hash(part) * 31 + (unsigned)((const struct report_part *)part)->thread;
}

static gboolean thread_equal(const void *one, const void *other)
{
    return region_equal(one, other) &&
           ((const struct report_part *)one)->thread == ((const struct report_part *)other)->thread;
}

static void gathered_free(void *gathered)
{
    g_free(((struct gathered *)gathered)->part.measure.amounts);
    g_free(gathered);
}

struct process_parts *process_parts_new(struct report *report)
{
    const struct process_parts parts = {
        report,
        { g_hash_table_new(region_hash, region_equal),
          g_hash_table_new(thread_hash, thread_equal) },
        { g_ptr_array_new_with_free_func(gathered_free),
          g_ptr_array_new_with_free_func(gathered_free) },
    };

    return g_memdup2(&parts, sizeof(parts));
}

void process_parts_free(struct process_parts *parts)
{
    for (enum spread_level level = 0; level < SPREAD_LEVELS; level++) {
        g_hash_table_unref(parts->by_key[level]);
        g_ptr_array_unref(parts->all[level]);
    }
    g_free(parts);
}

static struct gathered *gather(struct process_parts *parts, enum spread_level level,
                               struct report_region *region, uint64_t thread)
{
    const struct gathered key = { { region, .thread = thread } };
    struct gathered *found = g_hash_table_lookup(parts->by_key[level], &key);

    if (!found) {
        found = g_memdup2(&key, sizeof(key));
        g_hash_table_add(parts->by_key[level], found);
        g_ptr_array_add(parts->all[level], found);
    }
    return found;
}

void process_parts_add_region(struct process_parts *parts, struct report_region *region,
                              uint64_t calls, const struct measure *measure)
{
    struct report_part *part = &gather(parts, OVER_PROCESSES, region, NOT_GIVEN)->part;

    part->calls += calls;
    /* This stands if the report is too old to tell threads apart. */
    part->longest += measure->time[INCLUSIVE];
    if (parts->report->parts[OVER_PROCESSES])
        measure_add(&part->measure, measure);
}

void process_parts_add_path(struct process_parts *parts, struct report_region *region,
                            uint64_t thread, uint64_t calls, struct open_calls open,
                            const struct measure *measure)
{
    struct gathered *gathered = gather(parts, OVER_THREADS, region, thread);

    gathered->is_open |= open.count > 0;
    gathered->part.calls += calls;
    gathered->part.longest += measure->time[INCLUSIVE] + open.time;
    if (parts->report->parts[OVER_THREADS])
        measure_add(&gathered->part.measure, measure);
}

static void add_to_spread(struct spread *spread, const struct report_part *part)
{
    if (!spread->count || part->longest > spread->most) {
        spread->most = part->longest;
        spread->slowest = part->process;
        spread->slowest_thread = part->thread;
    }
    spread->least = spread->count++ ? MIN(spread->least, part->longest) : part->longest;
    spread->sum += part->longest;
}

static void end_level(struct process_parts *parts, enum spread_level level)
{
    struct report *report = parts->report;

    for_each_pointer(struct gathered, gathered, parts->all[level]) {
        struct report_part *part = &gathered->part;

        if (!part->calls && !gathered->is_open)
            continue;
        part->process = report->processes->len - 1;
        add_to_spread(&part->region->spreads[level], part);
        if (report->parts[level]) {
            g_array_append_vals(report->parts[level], part, 1);
            part->measure.amounts = NULL;
        }
    }
    g_hash_table_remove_all(parts->by_key[level]);
    g_ptr_array_set_size(parts->all[level], 0);
}

void process_parts_end(struct process_parts *parts)
{
    for_each_pointer(const struct gathered, thread, parts->all[OVER_THREADS]) {
        struct gathered *process = gather(parts, OVER_PROCESSES, thread->part.region, NOT_GIVEN);

        process->is_open |= thread->is_open;
        if (process->part.thread == NOT_GIVEN || thread->part.longest > process->part.longest) {
            process->part.thread = thread->part.thread;
            process->part.longest = thread->part.longest;
        }
    }
    end_level(parts, OVER_THREADS);
    end_level(parts, OVER_PROCESSES);
}

static int compare_parts(const void *left, const void *right, void *report)
{
    const struct report_part *one = left;
    const struct report_part *other = right;

    return ORDER(one->region->rank, other->region->rank)
               ?: ORDER(report_process(report, one->process)->rank,
                        report_process(report, other->process)->rank)
               ?: ORDER(one->process, other->process)
                  ?: ORDER(one->thread, other->thread);
}

void report_sort_parts(struct report *report)
{
    for (enum spread_level level = 0; level < SPREAD_LEVELS; level++)
        if (report->parts[level])
            g_array_sort_with_data(report->parts[level], compare_parts, report);
}

bool spread_imbalance(const struct spread *spread, double *percent)
{
    if (spread->sum)
        *percent = 100 * ((double)spread->most * spread->count / (double)spread->sum - 1);
    return spread->sum;
}
