/* The rows of each listing. */
#include "cli/report_grid.h"
#include "cli/report_print.h"
#include "cli/report_spread.h"
#include "cli/report_tree.h"
#include "util/each.h"

#include <stdio.h>

#define DEEPEST_INDENT 40

const char *const spread_names[SPREAD_LEVELS] = { "processes", "threads" };

static void put_regions(struct grid *grid)
{
    static const struct heading headings[] = { { "calls", "", "calls" }, { "mismatches" }, { 0 } };

    grid_put_headings(grid, headings, true);
    for_each_pointer(const struct report_region, region, grid->report->regions) {
        grid_begin_row(grid, region->name);
        grid_put_number(grid, region->calls);
        if (grid->csv)
            grid_put_number(grid, region->mismatches);
        grid_put_measure(grid, &region->measure);
        grid_end_row(grid, region->name);
    }
}

static void put_calls(struct grid *grid)
{
    static const struct heading headings[] = {
        { "pid", "", "pid" }, { "thread", "", "thread" }, { "end", "", "end" }, { 0 }
    };

    grid_put_headings(grid, headings, true);
    for_each_item(const struct report_call, call, grid->report->calls) {
        grid_begin_row(grid, call->region->name);
        grid_put_number(grid, call->pid);
        grid_put_number(grid, call->thread);
        grid_put_time(grid, call->end);
        grid_put_measure(grid, &call->measure);
        grid_end_row(grid, call->region->name);
    }
}

/* Only CSV has these as cells. */
static void put_samples(struct grid *grid)
{
    puts("region,event,symbol,library,offset,samples,weight");
    for_each_item(const struct report_sample, sample, grid->report->samples) {
        grid_begin_row(grid, sample->region ? sample->region->name : "");
        grid_put_text(grid, sample->event->spec, false);
        grid_put_text(grid, sample->symbol ?: "", false);
        grid_put_text(grid, sample_library(sample), false);
        grid_put_number(grid, sample->module ? sample->offset : NOT_GIVEN);
        grid_put_number(grid, sample->samples);
        grid_put_number(grid, sample->weight);
        grid_end_row(grid, "");
    }
}

static void put_tree(struct grid *grid)
{
    static const struct heading headings[] = {
        { "path" },
        { "parent" },
        { "percent", "% of", "total" },
        { "calls", "", "calls" },
        { "time_per_call", "seconds", "a call" },
        { "time_open", "seconds", "open" },
        { 0 },
    };
    g_autoptr(GPtrArray) paths = report_walk_tree(grid->report);

    grid_put_headings(grid, headings, true);
    for_each_pointer(const struct report_path, path, paths) {
        g_autofree char *indented = g_strdup_printf(
            "%*s%s", 2 * (int)MIN(path->depth - 1, DEEPEST_INDENT), "", path->region->name);
        double share = 0;
        const bool has_share = path_share(grid->report, path, &share);

        grid_begin_row(grid, path->region->name);
        if (grid->csv) {
            grid_put_number(grid, path->number);
            grid_put_number(grid, path->parent->number ?: NOT_GIVEN);
        }
        grid_put_ratio(grid, has_share, &(double){ 100 * share });
        grid_put_number(grid, path->measure.parts ? path->calls : NOT_GIVEN);
        grid_put_time(grid, path->calls ? path->measure.time[INCLUSIVE] / path->calls : NOT_GIVEN);
        grid_put_time(grid, path->open.count ? path->open.time : NOT_GIVEN);
        grid_put_measure(grid, &path->measure);
        grid_end_row(grid, indented);
    }
}

static void put_member(struct grid *grid, unsigned process, uint64_t thread)
{
    grid_put_number(grid, report_process(grid->report, process)->rank);
    grid_put_number(grid, report_process(grid->report, process)->pid);
    grid_put_number(grid, thread);
}

static void put_parts(struct grid *grid, enum spread_level level)
{
    const bool is_process = level == OVER_PROCESSES;
    const struct heading headings[] = {
        { "host", "", "host" },
        { "rank", "", "rank" },
        { "pid", "", "pid" },
        { "thread", is_process ? "slowest" : "", "thread" },
        { "thread_time", "thread's", "seconds" },
        { "calls", "", "calls" },
        { 0 },
    };

    grid_put_headings(grid, headings, true);
    for_each_item(const struct report_part, part, grid->report->parts[level]) {
        grid_begin_row(grid, part->region->name);
        grid_put_text(grid, report_process(grid->report, part->process)->host, true);
        put_member(grid, part->process, part->thread);
        grid_put_time(grid, part->longest);
        grid_put_number(grid, part->calls);
        grid_put_measure(grid, &part->measure);
        grid_end_row(grid, part->region->name);
    }
}

static void put_processes(struct grid *grid)
{
    put_parts(grid, OVER_PROCESSES);
}

static void put_threads(struct grid *grid)
{
    put_parts(grid, OVER_THREADS);
}

/* The second level says nothing new where each process has one thread in the region. */
static bool has_row(const struct report_region *region, enum spread_level level)
{
    return region->spreads[level].count >
           (level == OVER_THREADS ? MAX(region->spreads[OVER_PROCESSES].count, 1) : 1);
}

bool report_has_spread(const struct report *report)
{
    for_each_pointer(const struct report_region, region, report->regions)
        if (has_row(region, OVER_PROCESSES) || has_row(region, OVER_THREADS))
            return true;
    return false;
}

static void put_spreads(struct grid *grid)
{
    static const struct heading headings[] = {
        { "count", "", "over" },
        { "over", "", "" },
        { "time_min", "seconds", "minimum" },
        { "time_mean", "seconds", "mean" },
        { "time_max", "seconds", "maximum" },
        { "imbalance_percent", "imbalance", "%" },
        { "slowest_rank", "slowest", "rank" },
        { "slowest_pid", "slowest", "pid" },
        { "slowest_thread", "slowest", "thread" },
        { 0 },
    };

    grid_put_headings(grid, headings, false);
    for_each_pointer(const struct report_region, region, grid->report->regions) {
        for (enum spread_level level = 0; level < SPREAD_LEVELS; level++) {
            const struct spread *spread = &region->spreads[level];
            double imbalance = 0;

            if (grid->csv ? !spread->count : !has_row(region, level))
                continue;
            grid_begin_row(grid, region->name);
            grid_put_number(grid, spread->count);
            grid_put_text(grid, spread_names[level], true);
            grid_put_time(grid, spread->least);
            grid_put_time(grid, spread->sum / spread->count);
            grid_put_time(grid, spread->most);
            grid_put_ratio(grid, spread_imbalance(spread, &imbalance), &imbalance);
            put_member(grid, spread->slowest, spread->slowest_thread);
            grid_end_row(grid, region->name);
        }
    }
}

void print_grid(const struct report *report, enum listing listing, bool csv)
{
    static void (*const put_rows[LISTING_COUNT])(struct grid *) = {
        [LIST_REGIONS] = put_regions, [LIST_SAMPLES] = put_samples,
        [LIST_CALLS] = put_calls,     [LIST_TREE] = put_tree,
        [LIST_SPREAD] = put_spreads,  [LIST_PROCESSES] = put_processes,
        [LIST_THREADS] = put_threads,
    };

    grid_print(report, csv, put_rows[listing]);
}
