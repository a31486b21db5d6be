/* program [SECONDS]: three calls of "tracking" that fault 1,000 pages each, and then a wait. */
#include "hwperf.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define CALLS 3
#define PAGES 1000

static void touch_pages(void)
{
    const size_t page = (size_t)getpagesize();
    char *memory =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
}

int main(int argc, char **argv)
{
    const struct hwperf_options options = { .events = "page-faults",
                                            .sample = "page-faults@10",
                                            .keep_calls = 1 };
    struct hwperf_totals totals = { 0 };

    if (hwperf_init(&options) != HWPERF_OK)
        return EXIT_FAILURE;

    hwperf_region *all = hwperf_region_handle("all");
    hwperf_region_enter(all);
    for (int call = 0; call < CALLS; call++) {
        hwperf_region_begin("tracking");
        touch_pages();
        hwperf_region_end("tracking");
    }
    hwperf_region_leave(all);
    sleep(argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 0);
    return hwperf_region_read("tracking", "page-faults", &totals) != HWPERF_OK ||
           totals.calls != CALLS;
}
