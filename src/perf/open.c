#include "perf/open.h"

#include "util/descriptors.h"
#include "util/files.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define KERNEL_DESCRIPTOR_LIMIT ((rlim_t)1024 * 1024) /* the default fs.nr_open */
#define FOR_CPUS (FOR_COUNTING | FOR_SAMPLING)
#define FOR_ANY (FOR_CPUS | FOR_THREAD)

static int open_as(const struct encoding *encoding, struct perf_event_attr how, int task, int cpu,
                   int leader)
{
    /* Older headers lack config3, and older kernels take it as long as it is 0. */
    union {
        uint64_t words[CONFIG3_OFFSET / sizeof(uint64_t) + 1];
        struct perf_event_attr attr;
    } wide;

    how.size = sizeof(wide);
    how.type = encoding->type;
    how.config = encoding->config[0];
    how.config1 = encoding->config[1];
    how.config2 = encoding->config[2];
    how.exclude_user = !!(encoding->exclude & EXCLUDE_USER);
    how.exclude_kernel = !!(encoding->exclude & EXCLUDE_KERNEL);
    how.exclude_hv = !!(encoding->exclude & EXCLUDE_HYPERVISOR);
    how.exclude_host = !!(encoding->exclude & EXCLUDE_HOST);
    how.exclude_guest = !!(encoding->exclude & EXCLUDE_GUEST);
    memset(&wide, 0, sizeof(wide));
    wide.attr = how;
    wide.words[CONFIG3_OFFSET / sizeof(uint64_t)] = encoding->config[3];

    const long fd = syscall(SYS_perf_event_open, &wide, task, cpu, leader, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

int open_event(const struct encoding *encoding, struct perf_event_attr how, int task, int cpu,
               int leader)
{
    /* Precision is about samples, and some drivers refuse it for an event that only counts. */
    const unsigned wanted = how.sample_period ? encoding->precision : 0;

    for (unsigned level = MIN(wanted, MOST_PRECISE);; level--) {
        how.precise_ip = level & MOST_PRECISE;

        const int fd = open_as(encoding, how, task, cpu, leader);
        if (fd >= 0 || !level || wanted != AS_PRECISE_AS_POSSIBLE)
            return fd;
    }
}

int open_counter(const struct encoding *encoding, unsigned cpu, int leader)
{
    struct perf_event_attr attr = { 0 };

    /* A sibling that read as a group would answer for its leader once they were parted. */
    if (leader == NO_LEADER) {
        attr.disabled = true;
        attr.read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    }
    return open_event(encoding, attr, EVERY_TASK, (int)cpu, leader);
}

int open_probe(const struct encoding *encoding, unsigned cpu)
{
    autoclose const int fd = open_counter(encoding, cpu, NO_LEADER);

    return fd < 0 ? -fd : 0;
}

static const struct explanation {
    int error;
    unsigned purposes;
    const char *text;
} explanations[] = {
    { ENOENT, FOR_ANY, "the PMU does not have this event" },
    { EOPNOTSUPP, FOR_COUNTING, "the PMU does not have this event" },
    { EOPNOTSUPP, FOR_SAMPLING, "the PMU cannot sample" },
    { EOPNOTSUPP, FOR_THREAD, "the PMU cannot do this with the event, such as sample it" },
    { EINVAL, FOR_ANY, "the kernel rejects this encoding" },
    { E2BIG, FOR_ANY, "config3 needs Linux 6.3" },
    { EBUSY, FOR_ANY, "another program has the PMU to itself" },
    { ENODEV, FOR_SAMPLING, "no online CPU in [agent] cpus has it" },
    { EMFILE, FOR_CPUS,
      "out of file descriptors; count fewer events or CPUs, or raise pmcd's LimitNOFILE" },
    { EMFILE, FOR_THREAD, "too few file descriptors for every thread; raise 'ulimit -n'" },
    { EAGAIN, FOR_THREAD,
      "too little locked memory for every thread; raise kernel.perf_event_mlock_kb" },
    { EACCES, FOR_THREAD,
      "the kernel refuses it: see kernel.perf_event_paranoid, and give up privileges before the "
      "library starts" },
};

void open_explain(int error, enum open_purpose purpose, GString *out)
{
    const char *text = g_strerror(error);

    if ((error == EACCES || error == EPERM) && purpose & FOR_CPUS) {
        g_autofree char *paranoid = file_text("/proc/sys/kernel/perf_event_paranoid");

        g_string_append_printf(
            out,
            "permission denied; counting whole CPUs needs root (in a container, with "
            "CAP_SYS_ADMIN), or "
            "kernel.perf_event_paranoid at 0 (it is %s), and seccomp or SELinux may forbid it",
            paranoid ?: "unknown");
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(explanations); i++)
        if (explanations[i].error == error && explanations[i].purposes & purpose)
            text = explanations[i].text;
    g_string_append(out, text);
}

size_t open_raise_limit(void)
{
    struct rlimit limit = { 0 };

    getrlimit(RLIMIT_NOFILE, &limit);
    /* Only root can pass the hard limit; everyone can go up to it. */
    if (limit.rlim_max < KERNEL_DESCRIPTOR_LIMIT)
        setrlimit(RLIMIT_NOFILE,
                  &(struct rlimit){ KERNEL_DESCRIPTOR_LIMIT, KERNEL_DESCRIPTOR_LIMIT });
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}
