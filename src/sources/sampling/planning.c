#include "sources/sampling/planning.h"

#include "perf/generic.h"
#include "sources/sampling/buffers.h"
#include "sources/sampling/events.h"
#include "util/clock.h"
#include "util/each.h"
#include "util/files.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define SHORTEST_CLOCK_PERIOD (10 * MICROSECOND) /* the kernel silently lengthens any shorter */

static bool is_clock(const struct encoding *encoding)
{
    return encoding->type == PERF_TYPE_SOFTWARE && encoding->config[0] <= PERF_COUNT_SW_TASK_CLOCK;
}

static bool check_rate(const struct plan *plan, GError **error)
{
    const struct sampling_options *options = &sampling_of(plan)->options;
    g_autofree char *text =
        file_text("%s/proc/sys/kernel/perf_event_max_sample_rate", plan->pmus->root);
    uint64_t highest = 0;

    if (!options->period && text && number_parse(text, &highest) && options->frequency > highest)
        return fail(error, ERROR_INVALID,
                    "a frequency of %u is above kernel.perf_event_max_sample_rate, which is %s",
                    options->frequency, text);
    if (options->period && options->period < SHORTEST_CLOCK_PERIOD &&
        is_clock(&g_array_index(sampling_of(plan)->encodings, struct encoding, 0)))
        return fail(error, ERROR_INVALID,
                    "a clock's period is in nanoseconds, and must be at least %" PRIu64,
                    SHORTEST_CLOCK_PERIOD);
    return true;
}

static bool check_kind(const struct event *event, const char *spec, GError **error)
{
    if (event->shape.scope != SCOPE_CPU)
        return fail(error, ERROR_INVALID, "%s is an uncore event, which belongs to no code", spec);
    for_each_item(const struct encoding, encoding, event->encodings)
        if (encoding->grouping == GROUPING_TOPDOWN)
            return fail(error, ERROR_INVALID,
                        "%s counts only in a group that is not sampled; name it under [events]",
                        spec);
    return true;
}

/* As sampling_probe, but ENOENT whichever way the PMU says that it lacks `encoding`. */
static int probe_on(const struct plan *plan, const struct encoding *encoding, unsigned cpu)
{
    const int problem = sampling_probe(plan, cpu);

    /* EINVAL may also be about the rest of the group, so the event is tried alone. */
    return problem == EINVAL && encoding_is_lacking(encoding, open_probe(encoding, cpu)) ? ENOENT
                                                                                         : problem;
}

/* The same on the first CPU that can count `encoding`. */
static int probe_with(const struct plan *plan, const struct encoding *encoding)
{
    int problem = ENODEV;

    for_each_item(const struct cpu, cpu, plan->topology->cpus)
        if (problem == ENODEV && plan_counts_on(plan, encoding, cpu->id))
            problem = probe_on(plan, encoding, cpu->id);
    return problem;
}

/* Opens what has been chosen so far on each type of core, and leaves out those that lack it. */
static bool try_out(const struct plan *plan, GArray *encodings, const char *spec, GString *remarks,
                    GError **error)
{
    g_autoptr(GString) lacking = g_string_new(NULL);
    int problem = ENODEV;

    if (*plan->pmus->root)
        return true;
    for (unsigned i = encodings->len; i--;) {
        const struct encoding *encoding = &g_array_index(encodings, struct encoding, i);
        const int outcome = probe_with(plan, encoding);

        if (outcome == ENOENT) {
            g_string_append_printf(lacking, "; %s lacks %s", plan_pmu(plan, encoding)->name, spec);
            g_array_remove_index(encodings, i);
        } else if (outcome != ENODEV && (!problem || problem == ENODEV)) {
            problem = outcome;
        }
    }
    if (problem == ENODEV && lacking->len)
        problem = ENOENT;
    if (!problem)
        g_string_append(remarks, lacking->str);
    /* That says nothing about the event, and `hwperf check` need not run as root. */
    if (!problem || problem == EACCES || problem == EPERM)
        return true;

    g_autoptr(GString) cause = g_string_new(NULL);
    open_explain(problem, FOR_SAMPLING, cause);
    if (encodings->len && g_array_index(encodings, struct encoding, 0).precision)
        g_string_append(cause,
                        "; if it is the precision that the PMU lacks, :P takes the best there is");
    return fail(error,
                problem == ENOENT || problem == EOPNOTSUPP ? ERROR_UNSUPPORTED : ERROR_FAILED,
                "cannot use %s: %s", spec, cause->str);
}

/* As in perf, a rate among the sampled event's terms goes before the general one. */
static bool take_rate(const struct plan *plan, GArray *const *chosen, const struct event *event,
                      GError **error)
{
    struct sampling_plan *sampling = plan->parts[SOURCE_SAMPLING].details;

    if (chosen != &sampling->encodings || (!event->period && !event->frequency))
        return true;
    sampling->options.period = event->period;
    sampling->options.frequency = (uint32_t)event->frequency;
    return event->frequency <= UINT32_MAX ||
           fail(error, ERROR_INVALID, "that 'freq' is beyond any kernel's limit");
}

/* Sets *chosen, which is part of the plan, only if the plan works with it. */
static bool choose(struct plan *plan, struct resolver *resolver, const char *spec, GArray **chosen,
                   GString *remarks, GError **error)
{
    struct event event;

    event_init(&event);
    *chosen = event.encodings;
    if (resolver_resolve(resolver, spec, &event, error) && check_kind(&event, spec, error) &&
        take_rate(plan, chosen, &event, error) &&
        virtual_pmu_admit(&plan->verdict, plan->pmus, &event, error) && check_rate(plan, error) &&
        try_out(plan, *chosen, spec, remarks, error))
        return true;
    g_clear_pointer(chosen, g_array_unref);
    return false;
}

static bool choose_event(struct plan *plan, struct resolver *resolver, const char *spec,
                         GString *remarks, GError **error)
{
    struct sampling_plan *sampling = plan->parts[SOURCE_SAMPLING].details;
    g_autofree char *stand_in = generic_stand_in(spec);
    g_autoptr(GError) problem = NULL;

    if (choose(plan, resolver, spec, &sampling->encodings, remarks, &problem)) {
        g_strlcpy(sampling->event, spec, sizeof(sampling->event));
        return true;
    }
    if (!stand_in || problem->code != ERROR_UNSUPPORTED)
        return fail_from(error, &problem);
    g_string_append_printf(remarks, "; in place of %s (%s)", spec, problem->message);
    g_strlcpy(sampling->event, stand_in, sizeof(sampling->event));
    return choose(plan, resolver, sampling->event, &sampling->encodings, remarks, error);
}

static bool choose_companion(struct plan *plan, struct resolver *resolver, const char *spec,
                             GString *remarks, GError **error)
{
    struct sampling_plan *sampling = plan->parts[SOURCE_SAMPLING].details;
    g_autoptr(GError) problem = NULL;

    if (!spec || choose(plan, resolver, spec, &sampling->companions, remarks, &problem))
        return true;
    if (problem->code != ERROR_UNSUPPORTED)
        return fail_from(error, &problem);
    g_string_append_printf(remarks, "; without the companion %s (%s)", spec, problem->message);
    return true;
}

static bool any_is_hardware(const struct plan *plan, const GArray *encodings)
{
    return encodings &&
           plan_pmu(plan, &g_array_index(encodings, struct encoding, 0))->kind != PMU_SOFTWARE;
}

static char *describe(const struct sampling_plan *sampling, const char *companion,
                      const char *remarks)
{
    GString *text = g_string_new(sampling->event);

    if (sampling->options.period)
        g_string_append_printf(text, " with a period of %" PRIu64, sampling->options.period);
    else
        g_string_append_printf(text, " at %u Hz", sampling->options.frequency);
    if (sampling->options.stacks)
        g_string_append(text, ", with stacks");
    if (sampling->options.stacks == STACKS_BY_FRAME_POINTERS)
        g_string_append(text, " by frame pointers");
    if (sampling->companions)
        g_string_append_printf(text, ", reading %s", companion);
    return g_string_free(g_string_append(text, remarks), FALSE);
}

void sampling_plan(struct plan *plan, const void *data, struct resolver *resolver)
{
    const struct sampling_settings *settings = data;
    struct sampling_plan *sampling = plan_make_details(plan, SOURCE_SAMPLING, sizeof(*sampling), 2);
    g_autoptr(GString) remarks = g_string_new(NULL);
    g_autoptr(GError) error = NULL;

    const char *event = settings->event.text
                            ?: plan_has_preset(plan, LENT_SAMPLING) ? "cycles"
                                                                    : NULL;
    sampling->options = settings->options;
    sampling->tells_cgroups = event && sampling_can_tell_cgroups();
    plan->parts[SOURCE_SAMPLING].is_borrowed = event && !settings->event.text;
    if (plan->parts[SOURCE_SAMPLING].is_borrowed && !sampling->options.stacks)
        sampling->options.stacks = STACKS_UNWOUND;
    resolver_expect(resolver, settings->companion.text ?: "");
    if (!event) {
        plan_conclude(plan, SOURCE_SAMPLING, SOURCE_OFF, "[sampling] names no event");
    } else if (choose_event(plan, resolver, event, remarks, &error) &&
               choose_companion(plan, resolver, settings->companion.text, remarks, &error)) {
        if (plan->spared_cpus)
            plan_describe_spared(plan, g_string_append(remarks, "; "));
        buffers_choose(plan);
        plan_pin(plan, sampling->encodings);
        plan_pin(plan, sampling->companions);

        g_autofree char *reason = describe(sampling, settings->companion.text, remarks->str);

        plan_conclude(plan, SOURCE_SAMPLING, SOURCE_WORKING, "%s", reason);
        sampling->uses_hardware = any_is_hardware(plan, sampling->encodings) ||
                                  any_is_hardware(plan, sampling->companions);
    } else {
        plan_conclude(
            plan, SOURCE_SAMPLING, plan_state_after(error), "%s:%u: %s", plan->config_path,
            (sampling->encodings ? settings->companion : settings->event).line, error->message);
        g_clear_pointer(&sampling->encodings, g_array_unref);
    }
}
