#include "cli/calibrate_trials.h"

#include <math.h>

/* Exact, but for multiplexing and for Arm, which counts what it speculates. */
#define EXACTLY(figure)                                                                            \
    {                                                                                              \
        figure, BASIS_COUNT, 1, 0.95, 1.05                                                         \
    }
/* Where other CPUs' counts are subtracted, a little less than nothing may remain. */
#define NONE(figure, basis, most)                                                                  \
    {                                                                                              \
        figure, basis, 0, -(most), most                                                            \
    }
/* The caches may keep a quarter of the smallest buffer. */
#define EACH_STEP(figure, most)                                                                    \
    {                                                                                              \
        figure, BASIS_COUNT, 1, 0.7, most                                                          \
    }
/* A share depends on the core's design, so only its range is known. */
#define SHARE(figure, low, high)                                                                   \
    {                                                                                              \
        figure, BASIS_SHARE, NAN, low, high, "topdown.slots"                                       \
    }
/* The counters leave out the way to the last-level cache and back, and any page walk. */
#define LATENCY                                                                                    \
    {                                                                                              \
        "latency.wait", BASIS_STEP_TIME, 1, 0.4, 1.15, "latency.reads"                             \
    }

/* A miss may bring the line next to it too. */
#define WITH_PREFETCHES 2.3

#define SLOWEST_L3 60 /* ns; hits take 10 to 40, and DRAM 70 or more */

const struct trial trials[] = {
    { "topdown",
      LOAD_STEADY_BRANCHES,
      {
          /* A test and its branch may share a slot. */
          { "topdown.retiring", BASIS_COUNT, 1, 0.65, 1.2 },
          { "topdown.bad_speculation", BASIS_SHARE, 0, -0.05, 0.05, "topdown.slots" },
      } },
    { "topdown", LOAD_RANDOM_BRANCHES, { SHARE("topdown.bad_speculation", 0.2, 0.95) } },
    /* The shares are rounded to eight bits on Intel. */
    { "topdown",
      LOAD_LOCAL_CHASE,
      { SHARE("topdown.backend", 0.75, 1.02), SHARE("topdown.memory", 0.6, 1.02) } },

    { "flops",
      LOAD_DOUBLES,
      { EXACTLY("flops.total"), EXACTLY("flops.double"),
        NONE("flops.single", BASIS_COUNT, 0.02) } },
    { "flops",
      LOAD_SINGLES,
      { EXACTLY("flops.total"), NONE("flops.double", BASIS_COUNT, 0.02),
        EXACTLY("flops.single") } },

    /* This one tells the last level from L2. */
    { "cache",
      LOAD_CACHED_CHASE,
      { EACH_STEP("cache.l2_misses", WITH_PREFETCHES),
        NONE("cache.llc_misses", BASIS_COUNT, 0.5) } },
    { "cache",
      LOAD_LOCAL_CHASE,
      { EACH_STEP("cache.l2_misses", WITH_PREFETCHES),
        EACH_STEP("cache.llc_misses", WITH_PREFETCHES) } },
    { "cache", LOAD_REMOTE_CHASE, { EACH_STEP("cache.llc_misses", WITH_PREFETCHES) } },
    /* A TLB that joins neighbouring pages may reach half of the buffer. */
    { "cache",
      LOAD_PAGED_CHASE,
      { { "cache.dtlb_walks", BASIS_COUNT, 1, 0.5, 1.5 },
        NONE("cache.itlb_walks", BASIS_COUNT, 0.05) } },

    { "numa",
      LOAD_LOCAL_CHASE,
      { EACH_STEP("numa.local_loads", 1.3), NONE("numa.remote_loads", BASIS_COUNT, 0.1) } },
    { "numa",
      LOAD_REMOTE_CHASE,
      { NONE("numa.local_loads", BASIS_COUNT, 0.1), EACH_STEP("numa.remote_loads", 1.3) } },

    { "latency", LOAD_LOCAL_CHASE, { LATENCY } },
    { "latency", LOAD_REMOTE_CHASE, { LATENCY } },

    /* Some links' events take in requests and snoops. A chase would add wasted prefetches. */
    { "links", LOAD_LOCAL_SWEEP, { NONE("link.sent", BASIS_BYTES, 0.3) } },
    { "links", LOAD_REMOTE_SWEEP, { { "link.sent", BASIS_BYTES, 1, 0.7, 1.5 } } },
    { 0 },
};

bool trial_is_fair(const struct trial *trial, struct outcome outcome, GError **error)
{
    const double step = (double)outcome.nanoseconds / (double)outcome.work;

    return trial->load != LOAD_CACHED_CHASE || step <= SLOWEST_L3 ||
           fail(error, ERROR_UNSUPPORTED,
                "a step took %.0f ns, so the L3 did not hold it; other programs or guests may fill "
                "it",
                step);
}

struct finding claim_judge(const struct claim *claim, struct outcome outcome, double counted,
                           double over)
{
    struct finding finding = { claim->figure, .unit = "", .counted = counted };
    const double blur = (double)outcome.lag / (double)outcome.nanoseconds;
    double one = (double)outcome.work;

    switch (claim->basis) {
    case BASIS_COUNT:
        break;
    case BASIS_BYTES:
        finding.unit = "B";
        break;
    case BASIS_SHARE:
        finding.unit = "%";
        one = 100;
        finding.counted = over > 0 ? counted / over * one : (double)NAN;
        break;
    case BASIS_STEP_TIME:
        finding.unit = "ns";
        one = (double)outcome.nanoseconds / (double)outcome.work;
        finding.counted = over > 0 ? counted / over : (double)NAN;
        break;
    }
    finding.expected = claim->expected * one;
    finding.low = claim->low * one * (claim->low > 0 ? fmax(1 - blur, 0) : 1 + blur);
    finding.high = claim->high * one * (1 + blur);
    return finding;
}
