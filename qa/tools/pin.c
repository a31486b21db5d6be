/*
 * pin CPU COUNT [TYPE...]: holds that many of a CPU's hardware counters, as a watchdog does, until
 * killed. With the types of other PMUs, it holds as many of each of those too. It closes its
 * standard output once it has them all.
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void pin(int cpu, long count, __u32 type)
{
    struct perf_event_attr attr = { .size = sizeof(attr), .type = type, .pinned = 1 };

    while (count-- > 0) {
        if (syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0) < 0) {
            perror("pin");
            exit(EXIT_FAILURE);
        }
    }
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return EXIT_FAILURE;

    const int cpu = (int)strtol(argv[1], NULL, 10);
    const long count = strtol(argv[2], NULL, 10);
    pin(cpu, count, PERF_TYPE_HARDWARE);
    for (char **type = argv + 3; *type; type++)
        pin(cpu, count, (__u32)strtoul(*type, NULL, 10));
    close(STDOUT_FILENO);
    return pause();
}
