/* pin CPU COUNT: holds that many of a CPU's hardware counters, as a watchdog does, until killed. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct perf_event_attr attr = { .size = sizeof(attr), .type = PERF_TYPE_HARDWARE, .pinned = 1 };

    if (argc != 3)
        return EXIT_FAILURE;
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        if (syscall(SYS_perf_event_open, &attr, -1, (int)strtol(argv[1], NULL, 10), -1, 0) < 0) {
            perror("pin");
            return EXIT_FAILURE;
        }
    }
    return pause();
}
