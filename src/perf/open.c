#include "perf/open.h"

#include "util/descriptors.h"
#include "util/files.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define KERNEL_DESCRIPTOR_LIMIT ((rlim_t)1024 * 1024) /* the default fs.nr_open */
#define FOR_CPUS (FOR_COUNTING | FOR_SAMPLING)
#define FOR_ANY (FOR_CPUS | FOR_THREAD)

int open_event(struct perf_event_attr *attr, int task, int cpu, int leader)
{
    const long fd = syscall(SYS_perf_event_open, attr, task, cpu, leader, PERF_FLAG_FD_CLOEXEC);

    return fd < 0 ? -errno : (int)fd;
}

int open_counter(const struct encoding *encoding, unsigned cpu, int leader)
{
    struct perf_event_attr attr = encoding_attributes(encoding, (struct perf_event_attr){ 0 });

    /* A sibling that read as a group would answer for its leader once they were parted. */
    if (leader == NO_LEADER) {
        attr.disabled = true;
        attr.read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    }
    return open_event(&attr, EVERY_TASK, (int)cpu, leader);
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
