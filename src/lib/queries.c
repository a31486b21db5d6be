/* What an application can ask for while it runs. */
#include "lib/report.h"

static bool find_event(const struct setup *setup, const char *spec, unsigned *event, GError **error)
{
    for (*event = 0; *event < setup->counted_count; ++*event)
        if (g_str_equal(setup->counted[*event].spec, spec))
            return true;
    return fail(error, ERROR_UNSUPPORTED, "%s is not among the counted events", spec);
}

static bool read_totals(const struct process *process, const struct hwperf_region *region,
                        const char *spec, struct hwperf_totals *totals, GError **error)
{
    const struct setup *setup = process->setup;
    const struct journal_header *header = process->journal.header;
    g_autofree struct path_record *sum = tree_sum(process, region);
    const uint64_t *exclusive = sum->sums + reading_offset(setup->counted_count);
    struct hwperf_totals found;
    unsigned event = 0;

    found = (struct hwperf_totals){ sum->calls, *sum->sums, *exclusive };
    if (spec && !find_event(setup, spec, &event, error))
        return false;

    const GError *problem = spec ? setup->counted[event].problem : NULL;
    if (spec && (!setup->counted[event].event.encodings->len ||
                 !journal_estimate(header, sum->sums, sum->uncounted, event, &found.inclusive) ||
                 !journal_estimate(header, exclusive, sum->uncounted, event, &found.exclusive)))
        return fail(error, ERROR_UNSUPPORTED, "%s: %s", spec,
                    problem ? problem->message : "it has not been on a counter in this region");
    *totals = found;
    return true;
}

PUBLIC int hwperf_region_read(const char *name, const char *event, struct hwperf_totals *totals)
{
    const struct hwperf_region *region = names_find(name);
    GError *error = NULL;

    if (!region || !totals)
        return complain(HWPERF_INVALID, "no region has that name, or `totals` is NULL");
    if (host_is_locked_here())
        return complain_of_reentry();
    host_lock();
    if (this_process)
        read_totals(this_process, region, event, totals, &error);
    else
        error_set(&error, ERROR_INVALID, "no region has begun in this process");
    host_unlock();
    return error ? complain_of(error) : HWPERF_OK;
}

PUBLIC int hwperf_write_report(const char *path)
{
    GError *error = NULL;

    if (!path)
        return complain(HWPERF_INVALID, "the report's path is NULL");
    if (host_is_locked_here())
        return complain_of_reentry();
    host_lock();
    if (this_process)
        report_write(this_process, path, &error);
    else
        error_set(&error, ERROR_INVALID, "no region has begun in this process");
    host_unlock();
    return error ? complain_of(error) : HWPERF_OK;
}
