#include "sources/sampling/buffers.h"

#include "perf/ring.h"
#include "sources/sampling/events.h"
#include "util/each.h"
#include "util/files.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#define USUAL_BUFFER (256 * KIB)
#define LARGEST_CHOSEN (8192 * KIB)
#define ASSUMED_FREQUENCY 1000 /* where a period is set */

void buffers_raise_limit(void)
{
    struct rlimit limit = { 0 };

    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
    getrlimit(RLIMIT_MEMLOCK, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_MEMLOCK, &limit);
}

static bool samples_on(const struct plan *plan, unsigned cpu)
{
    for_each_item(const struct encoding, encoding, sampling_of(plan)->encodings)
        if (plan_counts_on(plan, encoding, cpu))
            return true;
    return false;
}

/* By perf_mmap's arithmetic: a real try would compete with a profiler that is running. */
bool buffers_would_fit(const struct plan *plan, GError **error)
{
    const size_t buffer = sampling_of(plan)->options.buffer;
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    g_autofree char *paranoid = file_text("/proc/sys/kernel/perf_event_paranoid");
    g_autofree char *text = file_text("/proc/sys/kernel/perf_event_mlock_kb");
    struct rlimit limit = { 0 };
    uint64_t free_kib = 0, allowed = 0, needed = 0;

    buffers_raise_limit();
    if (!paranoid || *paranoid == '-' || !text || !number_parse(text, &free_kib) ||
        getrlimit(RLIMIT_MEMLOCK, &limit) != 0)
        return true;
    for_each_item(const struct cpu, cpu, plan->topology->cpus) {
        allowed += cpu->online ? free_kib * KIB / page * page : 0;
        needed += cpu->online ? page + CHANGES_BUFFER : 0;
        needed += samples_on(plan, cpu->id) ? page + buffer : 0;
    }
    return needed <= allowed || needed - allowed <= limit.rlim_cur ||
           buffers_explain(buffer, EPERM, error);
}

/* Each copy of a stack takes its full size, however little is on it. */
void buffers_choose(struct plan *plan)
{
    struct sampling_plan *sampling = plan->parts[SOURCE_SAMPLING].details;
    struct sampling_options *options = &sampling->options;
    const size_t each_second =
        (options->period ? ASSUMED_FREQUENCY : options->frequency) * KIB * options->stack_copy;

    if (options->buffer &&
        (!sampling_unwinds(sampling) || options->buffer >= 2 * RING_RECORD_LIMIT))
        return;
    if (options->buffer) {
        options->buffer = 2 * RING_RECORD_LIMIT;
        return;
    }
    options->buffer = USUAL_BUFFER;
    while (sampling_unwinds(sampling) && options->buffer < MIN(each_second / 2, LARGEST_CHOSEN))
        options->buffer *= 2;
    while (options->buffer > USUAL_BUFFER && !buffers_would_fit(plan, NULL))
        options->buffer /= 2;
}

bool buffers_explain(size_t size, int problem, GError **error)
{
    return fail(error, ERROR_FAILED, "cannot map a buffer of %zu KiB: %s", size / KIB,
                problem == EPERM ? "lower 'buffer', or raise kernel.perf_event_mlock_kb"
                                 : g_strerror(problem));
}
