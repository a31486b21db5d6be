#include "sources/sampling/events.h"

#include "sources/sampling/registers.h"
#include "util/descriptors.h"
#include "util/each.h"
#include "util/files.h"

#include <errno.h>
#include <string.h>
#include <time.h>

/* The rest is room for what arrives while the reader wakes up. At the usual rates the
 * profiler's own tick comes first. */
#define WATERMARK(buffer) ((buffer) / 2)

bool sampling_unwinds(const struct sampling_plan *sampling)
{
    return sampling->options.stacks == STACKS_UNWOUND && UNWINDING_REGISTERS != 0;
}

uint64_t sampling_sample_type(const struct sampling_plan *sampling)
{
    uint64_t type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;

    /* Asked for its period, a software event ignores a fixed one and samples every occurrence. */
    if (!sampling->options.period)
        type |= PERF_SAMPLE_PERIOD;
    if (sampling->companions)
        type |= PERF_SAMPLE_READ;
    if (sampling->options.stacks)
        type |= PERF_SAMPLE_CALLCHAIN;
    if (sampling_unwinds(sampling))
        type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    if (sampling->tells_cgroups)
        type |= PERF_SAMPLE_CGROUP;
    return type;
}

static const struct encoding *encoding_on(const struct plan *plan, const GArray *encodings,
                                          unsigned cpu)
{
    if (encodings)
        for_each_item(const struct encoding, encoding, encodings)
            if (plan_counts_on(plan, encoding, cpu))
                return encoding;
    return NULL;
}

static const struct perf_event_attr timed = { .use_clockid = true, .clockid = CLOCK_MONOTONIC };

static int open_changes(unsigned cpu, bool of_cgroups)
{
    const struct encoding nothing = { .type = PERF_TYPE_SOFTWARE,
                                      .config = { PERF_COUNT_SW_DUMMY } };
    struct perf_event_attr attr = timed;

    attr.disabled = attr.watermark = attr.sample_id_all = true;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = true;
    attr.cgroup = of_cgroups;
    attr.sample_type = PERF_SAMPLE_TIME;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    attr.wakeup_watermark = WATERMARK(CHANGES_BUFFER);
    return open_event(&nothing, attr, EVERY_TASK, (int)cpu, NO_LEADER);
}

bool sampling_can_tell_cgroups(void)
{
    const struct encoding nothing = { .type = PERF_TYPE_SOFTWARE,
                                      .config = { PERF_COUNT_SW_DUMMY } };
    autoclose const int fd = open_event(
        &nothing, (struct perf_event_attr){ .disabled = true, .sample_type = PERF_SAMPLE_CGROUP },
        THIS_THREAD, EVERY_CPU, NO_LEADER);
    g_autofree char *own = file_text("/proc/self/cgroup");

    /* Where version 1 has the controller, the IDs are that hierarchy's. */
    return fd >= 0 && own && !strstr(own, "perf_event:") && !strstr(own, "perf_event,");
}

static int open_samples(const struct sampling_plan *sampling, const struct encoding *encoding,
                        unsigned cpu)
{
    struct perf_event_attr attr = timed;

    /* Pinned, because samples cannot be corrected for the time that they were switched out. */
    attr.disabled = attr.watermark = attr.pinned = true;
    attr.freq = !sampling->options.period;
    attr.sample_period = sampling->options.period ?: sampling->options.frequency;
    attr.sample_type = sampling_sample_type(sampling);
    if (sampling_unwinds(sampling)) {
        attr.sample_regs_user = UNWINDING_REGISTERS;
        attr.sample_stack_user = sampling->options.stack_copy * (uint32_t)KIB;
    }
    attr.read_format = PERF_FORMAT_GROUP;
    attr.wakeup_watermark = WATERMARK(sampling->options.buffer);
    return open_event(encoding, attr, EVERY_TASK, (int)cpu, NO_LEADER);
}

int sampling_open(const struct plan *plan, unsigned cpu, int fds[SAMPLING_DESCRIPTORS])
{
    const struct encoding *sampled = encoding_on(plan, sampling_of(plan)->encodings, cpu);
    const struct encoding *companion = encoding_on(plan, sampling_of(plan)->companions, cpu);
    int last = SAMPLING_CHANGES;

    fds[last] = open_changes(cpu, sampling_of(plan)->tells_cgroups);
    if (fds[last] >= 0 && sampled)
        fds[++last] = open_samples(sampling_of(plan), sampled, cpu);
    if (fds[last] >= 0 && sampled && companion)
        fds[++last] = open_event(companion, timed, EVERY_TASK, (int)cpu, fds[SAMPLING_SAMPLES]);
    if (fds[last] >= 0)
        return last + 1;
    close_all(fds, (unsigned)last);
    return fds[last];
}

bool sampling_has_counter(int samples)
{
    uint64_t values[SAMPLING_DESCRIPTORS];

    /* With an empty read, a pinned event says that it found none. */
    return read(samples, values, sizeof(values)) != 0;
}

static uint64_t time_enabled(int changes)
{
    struct {
        uint64_t count, enabled;
    } reading;

    return read(changes, &reading, sizeof(reading)) == sizeof(reading) ? reading.enabled : 0;
}

bool sampling_is_alive(const int fds[SAMPLING_DESCRIPTORS], unsigned count)
{
    const uint64_t before = time_enabled(fds[SAMPLING_CHANGES]);

    /* A dead event's clock stands still. */
    return (count <= SAMPLING_SAMPLES || sampling_has_counter(fds[SAMPLING_SAMPLES])) &&
           time_enabled(fds[SAMPLING_CHANGES]) > before;
}

static void sign_encoding(GByteArray *signature, const struct encoding *encoding)
{
    struct encoding signed_part = encoding ? *encoding : (struct encoding){ 0 };

    signed_part.pmu = 0; /* only an index, which differs from plan to plan */
    g_byte_array_append(signature, (const uint8_t *)&signed_part, sizeof(signed_part));
}

GBytes *sampling_signature(const struct plan *plan)
{
    const struct sampling_options *options = &sampling_of(plan)->options;
    const uint64_t settings[] = { options->frequency,
                                  options->period,
                                  options->stacks,
                                  options->buffer,
                                  options->private_names,
                                  options->stack_copy,
                                  sampling_of(plan)->tells_cgroups };
    GByteArray *signature = g_byte_array_new();

    g_byte_array_append(signature, (const uint8_t *)settings, sizeof(settings));
    for_each_item(const struct cpu, cpu, plan->topology->cpus) {
        if (!cpu->online)
            continue;
        g_byte_array_append(signature, (const uint8_t *)&cpu->id, sizeof(cpu->id));
        sign_encoding(signature, encoding_on(plan, sampling_of(plan)->encodings, cpu->id));
        sign_encoding(signature, encoding_on(plan, sampling_of(plan)->companions, cpu->id));
    }
    return g_byte_array_free_to_bytes(signature);
}

int sampling_probe(const struct plan *plan, unsigned cpu)
{
    int fds[SAMPLING_DESCRIPTORS];

    if (!encoding_on(plan, sampling_of(plan)->encodings, cpu))
        return ENODEV;

    const int count = sampling_open(plan, cpu, fds);
    close_all(fds, (unsigned)MAX(count, 0));
    return count < 0 ? -count : 0;
}
