#include "cli/calibrate_meter.h"

#include "perf/formula.h"
#include "util/each.h"

#include <errno.h>
#include <math.h>
#include <stdatomic.h>

/* As a part of the duration. Caches fill, and multiplexed counters each get a turn. */
#define WARM_UP 4
#define SHARP_READING (2 * MILLISECOND)
#define ATTEMPTS 8

struct runner {
    struct load *load;
    _Atomic uint64_t work;
    atomic_bool should_stop;
    int error; /* errno, if it could not get to its CPU */
};

struct reading {
    uint64_t at, work; /* halfway through it */
    uint64_t span;
    bool is_known[PRESET_FIGURES], is_on_cpu[PRESET_FIGURES];
    struct amount amounts[PRESET_FIGURES];
};

static void *run(void *data)
{
    struct runner *runner = data;
    const struct site *site = runner->load->site;

    if (hwloc_set_cpubind(site->hwloc, site->cpu->cpuset, HWLOC_CPUBIND_THREAD) != 0)
        runner->error = errno;
    while (!runner->error && !runner->should_stop)
        runner->work += load_advance(runner->load);
    return NULL;
}

static struct reading attempt_reading(const struct figures *figures, const struct runner *runner)
{
    const unsigned cpu = runner->load->site->cpu->os_index;
    struct reading reading = { clock_now(), runner->work };

    counters_begin_round(figures->context->counters);
    for (unsigned i = 0; figures->all[i].name; i++) {
        const struct figure *figure = &figures->all[i];

        reading.is_on_cpu[i] = figure_on_cpu(figures, figure, cpu, &reading.amounts[i]);
        reading.is_known[i] = reading.is_on_cpu[i] ||
                              figure_sum(figures, figure, LEVEL_MACHINE, 0, &reading.amounts[i]);
    }
    reading.work += (runner->work - reading.work) / 2;
    reading.span = clock_now() - reading.at;
    reading.at += reading.span / 2;
    return reading;
}

/* If this thread is held up while it reads, the counts and the work are of different moments. */
static struct reading take_reading(const struct figures *figures, const struct runner *runner)
{
    struct reading best = attempt_reading(figures, runner);

    for (unsigned i = 1; i < ATTEMPTS && best.span > SHARP_READING; i++) {
        const struct reading next = attempt_reading(figures, runner);

        best = next.span < best.span ? next : best;
    }
    return best;
}

/* Meanwhile it looks after the counters and the formulas as often as the agent would. */
static struct reading read_after(const struct figures *figures, const struct runner *runner,
                                 uint64_t delay)
{
    const uint64_t end = clock_now() + delay;

    for (uint64_t read_at = clock_now();;) {
        const uint64_t due = MIN(read_at + FORMULA_PERIOD, end);
        const uint64_t tend_at = counters_tend(figures->context->counters);
        const uint64_t wake_at = MIN(tend_at, due);
        const uint64_t now = clock_now();

        if (wake_at > now)
            g_usleep((wake_at - now) / MICROSECOND + 1);
        if (clock_now() >= end)
            return take_reading(figures, runner);
        if (clock_now() >= due)
            read_at = take_reading(figures, runner).at;
    }
}

static double rise(const struct reading *from, const struct reading *to, unsigned figure)
{
    if (!from->is_known[figure] || !to->is_known[figure] ||
        from->is_on_cpu[figure] != to->is_on_cpu[figure] ||
        from->amounts[figure].restarted_at != to->amounts[figure].restarted_at)
        return NAN;
    return (double)(to->amounts[figure].count - from->amounts[figure].count);
}

/* One round of the groups that take turns, ours or another program's. */
static uint64_t longest_lag(const struct source_context *context)
{
    double lag = 0;

    for_each_pointer(const struct planned_event, event, context->plan->events) {
        for_each_pointer(const struct counter, counter,
                         counters_series(context->counters, event->name)->counters) {
            const struct share *share = counter && counter->group ? &counter->group->share : NULL;
            const double turns = share ? fmax(share->groups, round(share->ratio)) : 0;

            if (turns > 1)
                lag = fmax(lag, turns * (double)share->turn);
        }
    }
    return (uint64_t)lag;
}

/* Reading counters is work too, and must not be taken for the load's. */
static void leave_core(const struct site *site)
{
    const struct hwloc_obj *core =
        hwloc_get_ancestor_obj_by_type(site->hwloc, HWLOC_OBJ_CORE, site->cpu) ?: site->cpu;
    hwloc_cpuset_t others = hwloc_bitmap_alloc();

    hwloc_bitmap_andnot(others, hwloc_topology_get_allowed_cpuset(site->hwloc), core->cpuset);
    /* With only one core it fails, and the two share it. */
    hwloc_set_cpubind(site->hwloc, others, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(others);
}

bool meter_measure(const struct figures *figures, struct load *load, uint64_t duration,
                   struct measurement *measurement, GError **error)
{
    struct runner runner = { load };

    leave_core(load->site);

    const struct reading quiet_from = read_after(figures, &runner, 0);
    const struct reading quiet_to = read_after(figures, &runner, duration / WARM_UP);
    GThread *thread = g_thread_new("load", run, &runner);
    const struct reading from = read_after(figures, &runner, duration / WARM_UP);
    const struct reading to = read_after(figures, &runner, duration);

    runner.should_stop = true;
    g_thread_join(thread);
    if (runner.error)
        return fail(error, ERROR_FAILED, "cannot run on cpu%u: %s", load->site->cpu->os_index,
                    g_strerror(runner.error));
    if (to.work == from.work)
        return fail(error, ERROR_FAILED, "it hardly ran; give it more --time");

    const double ratio = (double)(to.at - from.at) / (double)(quiet_to.at - quiet_from.at);
    measurement->outcome =
        (struct outcome){ to.work - from.work, to.at - from.at,
                          longest_lag(figures->context) + (from.span + to.span) / 2 };
    for (unsigned i = 0; figures->all[i].name; i++) {
        measurement->is_on_cpu[i] = to.is_on_cpu[i];
        measurement->counted[i] =
            rise(&from, &to, i) - (to.is_on_cpu[i] ? 0 : rise(&quiet_from, &quiet_to, i) * ratio);
    }
    return true;
}
