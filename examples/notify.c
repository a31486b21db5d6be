/*
 * Overflow notification: a callback every 100 page faults, with the CPU time that they took.
 *
 *     cc notify.c $(pkg-config --cflags --libs hwperf) -o notify && ./notify
 */
#include <hwperf.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define FAULTS 1050
#define ROOM 64

struct log {
    struct hwperf_overflow overflows[ROOM];
    int count;
};

/* This runs in a signal handler, so it only stores. The printing comes later. */
static void on_overflow(const struct hwperf_overflow *overflow, void *data)
{
    struct log *log = data;

    if (log->count < ROOM)
        log->overflows[log->count++] = *overflow;
}

int main(void)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct log log = { .count = 0 };

    if (memory == MAP_FAILED)
        return EXIT_FAILURE;
    if (hwperf_notify("page-faults", 100, "task-clock", on_overflow, &log) != HWPERF_OK) {
        fprintf(stderr, "%s\n", hwperf_error());
        return EXIT_FAILURE;
    }
    for (int i = 0; i < FAULTS; i++) {
        *memory = 1;
        madvise(memory, page, MADV_DONTNEED);
    }
    hwperf_notify_stop();

    for (int i = 0; i < log.count; i++)
        printf("overflow at %#" PRIxPTR " after %" PRIu64 " ns\n", log.overflows[i].address,
               log.overflows[i].companion);
    return EXIT_SUCCESS;
}
