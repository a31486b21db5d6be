/*
 * Nested regions: "event" runs two algorithms, and each is charged its own page faults.
 *
 *     cc nested.c $(pkg-config --cflags --libs hwperf) -o nested
 *     HWPERF_EVENTS='cycles instructions page-faults' HWPERF_REPORT=nested.hwperf ./nested
 *     hwperf report nested.hwperf
 */
#include <hwperf.h>

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void touch_pages(size_t count)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        exit(EXIT_FAILURE);
    for (size_t i = 0; i < count; i++)
        memory[i * page] = 1;
    munmap(memory, count * page);
}

int main(void)
{
    hwperf_region *fitting = hwperf_region_handle("fitting");

    for (int event = 0; event < 20; event++) {
        hwperf_region_begin("event");
        touch_pages(100);

        hwperf_region_begin("tracking");
        touch_pages(300);
        hwperf_region_end("tracking");

        hwperf_region_enter(fitting);
        touch_pages(50);
        hwperf_region_leave(fitting);

        hwperf_region_end("event");
    }
    return EXIT_SUCCESS;
}
