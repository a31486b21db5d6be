#include "plan/open.h"

#include "util/files.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KERNEL_DESCRIPTOR_LIMIT ((rlim_t)1024 * 1024) /* the default fs.nr_open */

int open_event(struct perf_event_attr *attr, unsigned cpu, int leader)
{
    const long fd = syscall(SYS_perf_event_open, attr, -1, (int)cpu, leader, PERF_FLAG_FD_CLOEXEC);

    return fd < 0 ? -errno : (int)fd;
}

static int open_one(const struct encoding *encoding, unsigned cpu, int leader)
{
    struct perf_event_attr attr = encoding_attributes(encoding, (struct perf_event_attr){ 0 });

    /* A sibling that read as a group would answer for its leader once they were parted. */
    if (leader == NO_LEADER) {
        attr.disabled = true;
        attr.read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    }
    return open_event(&attr, cpu, leader);
}

int open_probe(const struct encoding *encoding, unsigned cpu)
{
    const int fd = open_one(encoding, cpu, NO_LEADER);

    if (fd < 0)
        return -fd;
    close(fd);
    return 0;
}

static const struct encoding *allowed_encoding(const struct plan *plan, struct encoding_id id,
                                               unsigned cpu)
{
    if (!plan || id.event >= plan->events->len)
        return NULL;

    const struct planned_event *event = plan->events->pdata[id.event];
    if (id.encoding >= event->event.encodings->len)
        return NULL;

    const struct encoding *encoding =
        &g_array_index(event->event.encodings, struct encoding, id.encoding);
    return plan_counts_on(plan, encoding, cpu) ? encoding : NULL;
}

void open_group(const struct plan *plan, const struct open_request *request,
                struct open_result *result)
{
    const uint32_t count = CLAMP(request->count, 1, GROUP_LIMIT);
    int leader = NO_LEADER;
    uint32_t size = 0;

    for (result->count = 0; result->count < count && size < MAX(request->size_limit, 1);) {
        const struct encoding *encoding =
            allowed_encoding(plan, request->members[result->count], request->cpu);
        const int fd = encoding ? open_one(encoding, request->cpu, leader) : -EPERM;

        /* Drivers refuse a full group and a bad event alike, so try it alone. */
        if (fd < 0 && encoding && leader != NO_LEADER && open_probe(encoding, request->cpu) == 0)
            return;
        result->fds[result->count++] = fd;
        if (fd >= 0 && size++ == 0)
            leader = fd;
    }
}

void open_explain(int error, GString *out)
{
    g_autofree char *paranoid = NULL;

    switch (error) {
    case EACCES:
    case EPERM:
        paranoid = file_text("/proc/sys/kernel/perf_event_paranoid");
        g_string_append_printf(out,
                               "permission denied; counting whole CPUs needs root, or "
                               "kernel.perf_event_paranoid at 0 (it is %s)",
                               paranoid ?: "unknown");
        break;
    case ENOENT:
    case EOPNOTSUPP:
        g_string_append(out, "the PMU does not have this event");
        break;
    case EINVAL:
        g_string_append(out, "the kernel rejects this encoding");
        break;
    case EMFILE:
    case ENFILE:
        g_string_append(out, "out of file descriptors; count fewer events or CPUs, or raise "
                             "pmcd's LimitNOFILE");
        break;
    case EBUSY:
        g_string_append(out, "another program has the PMU to itself");
        break;
    default:
        g_string_append(out, g_strerror(error));
    }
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
