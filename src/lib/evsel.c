#include "lib/evsel.h"

#include "lib/host.h"
#include "perf/libpfm.h"
#include "perf/virtual_pmu.h"
#include "util/each.h"
#include "util/files.h"

#include <errno.h>

#define USER_LEVEL (EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR)
#define PARANOID "/proc/sys/kernel/perf_event_paranoid"

static const struct libpfm_host libpfm_host = { host_lend_lock, host_reclaim_lock };

const struct pmus *evsel_pmus(void)
{
    static struct pmus *pmus;

    if (!pmus)
        pmus = pmus_scan("");
    return pmus;
}

const struct pmu *evsel_pmu(const struct encoding *encoding)
{
    return evsel_pmus()->all->pdata[encoding->pmu];
}

int evsel_open(const struct encoding *encoding, struct perf_event_attr attr, int leader)
{

    attr.disabled = leader == NO_LEADER;

    const int fd = open_event(encoding, attr, THIS_THREAD, EVERY_CPU, leader);
    if (fd < 0)
        return fd == -EINVAL && encoding_is_lacking(encoding, EINVAL) ? -ENOENT : fd;

    const int kept = descriptor_keep(fd);
    return kept < 0 ? -errno : kept;
}

static bool is_refused(uint32_t exclude)
{
    const struct encoding nothing = { .type = PERF_TYPE_SOFTWARE,
                                      .config = { PERF_COUNT_SW_DUMMY },
                                      .exclude = exclude };
    const int fd = evsel_open(&nothing, (struct perf_event_attr){ 0 }, NO_LEADER);

    descriptor_close(fd);
    return fd == -EACCES || fd == -EPERM;
}

static bool refuse(const char *what, int needed, GError **error)
{
    g_autofree char *level = file_text(PARANOID);

    return fail(error, ERROR_FAILED,
                "%s: kernel.perf_event_paranoid is %s and must be %d or less, and in a container "
                "seccomp must allow perf_event_open",
                what, level ?: "unknown", needed);
}

static bool needs_kernel_level(const struct encoding *encoding)
{
    const uint64_t code = encoding->config[0];

    return encoding->exclude & EXCLUDE_USER || encoding->type == PERF_TYPE_TRACEPOINT ||
           evsel_pmu(encoding)->quirks.counts_every_level ||
           (encoding->type == PERF_TYPE_SOFTWARE &&
            (code == PERF_COUNT_SW_CONTEXT_SWITCHES || code == PERF_COUNT_SW_CPU_MIGRATIONS ||
             code == PERF_COUNT_SW_CGROUP_SWITCHES));
}

static bool fit_to_thread(struct evsel *evsel, GError **error)
{
    const bool user_level = is_refused(0);

    if (evsel->event.shape.scope != SCOPE_CPU || evsel->event.shape.gauge)
        return fail(error, ERROR_INVALID, "a thread cannot count this event; the agent can");
    if (user_level && is_refused(USER_LEVEL))
        return refuse("the kernel refuses counters", 2, error);
    for_each_item(struct encoding, encoding, evsel->event.encodings) {
        /* The agent picks a core type by CPU. Here only the config can. */
        if (evsel->event.encodings->len > 1 &&
            (encoding->type == PERF_TYPE_HARDWARE || encoding->type == PERF_TYPE_HW_CACHE))
            encoding->config[0] |= (uint64_t)evsel_pmu(encoding)->type << PERF_PMU_TYPE_SHIFT;
        if (!user_level || encoding->exclude & EXCLUDE_KERNEL)
            continue;
        if (needs_kernel_level(encoding))
            return refuse("this event needs kernel-level counting", 1, error);
        encoding->exclude |= USER_LEVEL;
        evsel->user_only = true;
    }
    return true;
}

struct resolver *evsel_resolver(const char *specs, const char *more_specs)
{
    struct resolver *resolver = resolver_new(evsel_pmus(), VENDOR_WAIT_UNLESS_FAILING);

    libpfm_set_host(&libpfm_host);
    resolver_expect(resolver, specs ?: "");
    resolver_expect(resolver, more_specs ?: "");
    return resolver;
}

void evsel_init(struct evsel *evsel, const char *spec, struct resolver *resolver)
{
    static struct pmu_verdict verdict;
    struct hush hush;

    *evsel = (struct evsel){ .spec = g_strdup(spec) };
    event_init(&evsel->event);
    /* Saving perf's answers may pass the host's limit on the size of files. */
    hush_begin(&hush);

    const bool is_resolved = resolver_resolve(resolver, spec, &evsel->event, &evsel->problem);
    hush_end(&hush);
    if (is_resolved && !(fit_to_thread(evsel, &evsel->problem) &&
                         virtual_pmu_admit(&verdict, evsel_pmus(), &evsel->event, &evsel->problem)))
        g_array_set_size(evsel->event.encodings, 0);
}

void evsel_clear(struct evsel *evsel)
{
    g_free(evsel->spec);
    event_clear(&evsel->event);
    g_clear_error(&evsel->problem);
}

void evsel_blame(struct evsel *evsel, int cause)
{
    g_autoptr(GString) text = g_string_new(NULL);

    open_explain(cause, FOR_THREAD, text);
    if (!evsel->problem)
        error_set(&evsel->problem, ERROR_FAILED, "%s", text->str);
}

int evsel_open_ring(struct evsel *evsel, const struct encoding *encoding,
                    struct perf_event_attr attr, struct ring *ring, size_t size)
{
    const int fd = evsel_open(encoding, attr, NO_LEADER);
    const int cause = fd < 0 ? -fd : -ring_map(ring, fd, size);

    if (!cause)
        return fd;
    evsel_blame(evsel, fd >= 0 && cause == EPERM ? EAGAIN : cause);
    descriptor_close(fd);
    return -1;
}
