/*
 * regions pairs | fill REGIONS CALLS [hold] | papi REGIONS | fetch METRIC
 * Times a begin and an end beside their rivals, plays a large application for libhwperf or PAPI, or
 * prints the median time of one fetch in nanoseconds for each value.
 */
#include "lib/thread.h"

#include <dlfcn.h>
#include <papi.h>
#include <pcp/pmapi.h>
#include <perfmon/pfmlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#define ROUNDS 1001
#define REPEATS 100
#define NAME "track_reconstruction"

static int leader = -1;
static hwperf_region *handle;

static void require(bool done, const char *what)
{
    if (done)
        return;
    g_printerr("regions: cannot %s\n", what);
    exit(EXIT_FAILURE);
}

/* The events that regions.sh gives to libhwperf and to PAPI. */
static void open_bare_group(void)
{
    static const uint64_t codes[] = { PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_CONTEXT_SWITCHES,
                                      PERF_COUNT_SW_CPU_MIGRATIONS, PERF_COUNT_SW_TASK_CLOCK };

    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++) {
        struct perf_event_attr attr = {
            .size = sizeof(attr),
            .type = PERF_TYPE_SOFTWARE,
            .config = codes[i],
            .disabled = i == 0,
            .read_format =
                PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        };
        const int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);

        require(fd >= 0, "open a counter");
        leader = i ? leader : fd;
    }
    ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
}

static bool two_reads(void)
{
    uint64_t values[2][7];

    return read(leader, values[0], sizeof(*values)) > 0 &&
           read(leader, values[1], sizeof(*values)) > 0;
}

static bool two_clocks(void)
{
    const uint64_t first = clock_now();

    return clock_now() >= first;
}

static bool by_name(void)
{
    return hwperf_region_begin(NAME) == HWPERF_OK && hwperf_region_end(NAME) == HWPERF_OK;
}

static bool by_handle(void)
{
    return hwperf_region_enter(handle) == HWPERF_OK && hwperf_region_leave(handle) == HWPERF_OK;
}

static bool knows_a_core_pmu(__typeof__(pfm_get_pmu_info) *describe)
{
    for (pfm_pmu_t pmu = 0; pmu < PFM_PMU_MAX; pmu++) {
        pfm_pmu_info_t info = { .size = sizeof(info) };

        if (describe(pmu, &info) == PFM_SUCCESS && info.is_present &&
            info.type == PFM_PMU_TYPE_CORE)
            return true;
    }
    return false;
}

/* PAPI switches itself off where libpfm knows no core PMU, so we call the kernel's events one. */
pfm_err_t pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *output)
{
    __typeof__(pfm_get_pmu_info) *real = dlsym(RTLD_NEXT, "pfm_get_pmu_info");
    const pfm_err_t result = real(pmu, output);

    if (result == PFM_SUCCESS && pmu == PFM_PMU_PERF_EVENT && !knows_a_core_pmu(real)) {
        output->type = PFM_PMU_TYPE_CORE;
        output->is_dfl = 1;
        output->num_cntrs = 4;
    }
    return result;
}

static bool by_papi(void)
{
    return PAPI_hl_region_begin(NAME) == PAPI_OK && PAPI_hl_region_end(NAME) == PAPI_OK;
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double median(double times[ROUNDS])
{
    qsort(times, ROUNDS, sizeof(*times), compare);
    return times[ROUNDS / 2];
}

struct contender {
    const char *name;
    bool (*pair)(void);
    int repeats;
    double times[ROUNDS];
};

/* The first is the floor. Rounds are interleaved, to share any change in the machine's speed. */
static void compete(struct contender *contenders, size_t count)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (struct contender *one = contenders; one < contenders + count; one++) {
            const uint64_t start = clock_now();

            for (int i = 0; i < one->repeats; i++)
                require(one->pair(), one->name);
            one->times[round] = (double)(clock_now() - start) / one->repeats;
        }
    }
    for (struct contender *one = contenders; one < contenders + count; one++)
        printf("  %-52s %9.0f ns  %5.2fx\n", one->name, median(one->times),
               median(one->times) / median(contenders->times));
}

static void pairs(void)
{
    const bool counting = g_strcmp0(g_getenv("HWPERF_EVENTS"), "none") != 0;
    struct contender contenders[] = {
        { counting ? "two bare group reads" : "two clock_gettime calls",
          counting ? two_reads : two_clocks, REPEATS },
        { "hwperf_region_begin and _end", by_name, REPEATS },
        { "hwperf_region_enter and _leave", by_handle, REPEATS },
        /* PAPI keeps every call, and writes them all at exit. */
        { "PAPI_hl_region_begin and _end", by_papi, REPEATS / 4 },
    };

    handle = hwperf_region_handle(NAME);
    if (counting)
        open_bare_group();
    compete(contenders, G_N_ELEMENTS(contenders) - !counting);
}

static void fill(unsigned long regions, unsigned long calls)
{
    char name[32];

    for (unsigned long call = 0; call < calls; call++) {
        (void)snprintf(name, sizeof(name), "algorithm%lu", call % regions);
        require(hwperf_region_begin(name) == HWPERF_OK && hwperf_region_end(name) == HWPERF_OK,
                "use a region");
    }
}

static void fill_papi(unsigned long regions)
{
    for (unsigned long region = 0; region < regions; region++) {
        g_autofree char *name = g_strdup_printf("algorithm%lu", region);

        require(PAPI_hl_region_begin(name) == PAPI_OK && PAPI_hl_region_end(name) == PAPI_OK,
                "use PAPI");
    }
}

static void fetch(const char *name)
{
    double times[ROUNDS];
    pmResult *result = NULL;
    pmID pmid = PM_ID_NULL;

    require(pmNewContext(PM_CONTEXT_HOST, "local:") >= 0 && pmLookupName(1, &name, &pmid) == 1,
            "find the metric");
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t start = clock_now();

        require(pmFetch(1, &pmid, &result) >= 0 && result->vset[0]->numval > 0, "fetch");
        times[round] = (double)(clock_now() - start) / result->vset[0]->numval;
        pmFreeResult(result);
    }
    printf("%.0f\n", median(times));
}

int main(int argc, char **argv)
{
    if (argc == 2 && g_str_equal(argv[1], "pairs")) {
        pairs();
    } else if (argc == 3 && g_str_equal(argv[1], "fetch")) {
        fetch(argv[2]);
    } else if (argc == 3 && g_str_equal(argv[1], "papi")) {
        fill_papi(strtoul(argv[2], NULL, 10));
    } else {
        require(argc >= 4 && g_str_equal(argv[1], "fill"), "understand the arguments");
        do
            fill(strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10));
        while (argc > 4 && usleep(100000) == 0);
    }
    return EXIT_SUCCESS;
}
