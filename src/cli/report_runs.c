#include "cli/report_runs.h"

#include "util/clock.h"
#include "util/each.h"

#include <inttypes.h>
#include <time.h>

#define NAMED_RUNS 5
#define NAMED_RANKS 10

static char *launch_key(const struct report_process *process)
{
    return g_strdup_printf("%" PRIu64 " %s", process->rank, process->run);
}

void report_note_launch(struct report *report, const struct report_process *process)
{
    if (process->launched == NOT_GIVEN)
        return;

    g_autofree char *key = launch_key(process);
    const uint64_t *latest = g_hash_table_lookup(report->launches, key);
    if (latest && *latest != process->launched)
        g_hash_table_add(report->relaunched, process->run);
    if (!latest || *latest < process->launched)
        g_hash_table_insert(report->launches, g_steal_pointer(&key),
                            g_memdup2(&process->launched, sizeof(*latest)));
}

bool report_skips_launch(const struct report *report, const struct report_process *process)
{
    if (!report->only_launches || process->launched == NOT_GIVEN)
        return false;

    g_autofree char *key = launch_key(process);
    const uint64_t *latest = g_hash_table_lookup(report->only_launches, key);
    return latest && *latest != process->launched;
}

static void warn_of_launches(struct report *report)
{
    if (!report->only_launches &&
        (report->only_run ? g_hash_table_contains(report->relaunched, report->only_run)
                          : g_hash_table_size(report->relaunched) > 0))
        report_warn(report, "a rank started several programs, which are added together; "
                            "--run last takes each rank's latest, and HWPERF_RUN names them apart");
}

static void warn_of_several(struct report *report)
{
    g_autoptr(GPtrArray) runs = report_runs(report);
    g_autofree char *text = g_strdup_printf(
        "%u separate runs are added together; hwperf report --run NAME or --run last takes one%s",
        runs->len, runs->len > NAMED_RUNS ? ". The latest:" : "");

    report_warn(report, text);
    for (unsigned i = runs->len - MIN(runs->len, NAMED_RUNS); i < runs->len; i++) {
        const struct report_run *run = runs->pdata[i];
        const time_t started = (time_t)(run->started / SECOND);
        struct tm date = { 0 };
        char when[64] = "";

        localtime_r(&started, &date);
        (void)strftime(when, sizeof(when), "%F %T", &date);

        g_autofree char *line =
            g_strdup_printf("run %s: %s, %u process%s, started %s", *run->name ? run->name : "''",
                            run->program, run->processes, run->processes == 1 ? "" : "es", when);
        report_warn(report, line);
    }
}

static void warn_of_missing_ranks(struct report *report)
{
    g_autoptr(GHashTable) present = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GString) text = g_string_new(NULL);
    uint64_t ranks = 0;

    for_each_item(struct report_process, process, report->processes) {
        if (process->ranks == NOT_GIVEN || process->rank >= process->ranks)
            continue;
        ranks = MAX(ranks, process->ranks);
        g_hash_table_add(present, &process->rank);
    }

    const uint64_t missing = ranks - g_hash_table_size(present);
    g_string_printf(text, "%" PRIu64 " of the %" PRIu64 " ranks %s not here:", missing, ranks,
                    missing == 1 ? "is" : "are");
    for (uint64_t rank = 0, named = 0; named < MIN(missing, NAMED_RANKS); rank++) {
        if (g_hash_table_contains(present, &rank))
            continue;
        g_string_append_printf(text, " %" PRIu64, rank);
        named++;
    }
    if (missing)
        report_warn(report, g_string_append(text, missing > NAMED_RANKS ? " ..." : "")->str);
}

void report_warn_of_runs(struct report *report)
{
    unsigned unfinished = 0;

    if (!report->only_run && g_hash_table_size(report->runs) > 1)
        warn_of_several(report);
    else
        warn_of_missing_ranks(report);
    warn_of_launches(report);
    for_each_item(const struct report_process, process, report->processes)
        unfinished += process->unfinished != 0;

    g_autofree char *text = g_strdup_printf(
        "%u process%s still running, or ended without exit(); this is what was counted until then",
        unfinished, unfinished == 1 ? " is" : "es are");
    if (unfinished)
        report_warn(report, text);
}
