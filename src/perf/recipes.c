/* The table of recipes. docs/processors.md says how each family was checked, and what it lacks. */
#include "perf/recipe.h"

#define PERF "perf's pmu-events"
#define KERNEL "the kernel's driver"
#define PERFMON "intel/perfmon"
#define PERFSPECT "intel/PerfSpect"
#define LIKWID "LIKWID"
#define ARM_DATA "Arm's telemetry specification"

#define RAPIDS "spr emr gnr"
#define NEOVERSE "neoverse-n1 neoverse-n2 neoverse-n3 neoverse-v1 neoverse-v2 neoverse-v3"

/* So that the four shares add up exactly. On AMD this leaves out the other thread's turns. */
#define SLOTS "; slots = retiring + bad_speculation + frontend + backend"

/* Cycles, and cycles of recovery, are the core's, so each of its threads counts all of them. */
#define FOUR_WIDE                                                                                  \
    "retiring = R; bad_speculation = I - R + 4*V/threads; frontend = F; "                          \
    "backend = 4*C/threads - F - I - 4*V/threads" SLOTS
#define INTEL_SHARES                                                                               \
    "S slots, R topdown-retiring, B topdown-bad-spec, F topdown-fe-bound, E topdown-be-bound"
#define ZEN_SHARES "F 1a0/01, B 1a0/1e, D aa/07, R c1"
/* A seventh would not fit beside a watchdog. */
#define ARM_SHARES "C 11, S 3f, SF 3e, SB 3d, OR 3a, OS 3b"

#define INTEL_FLOPS                                                                                \
    "D1 c7/01, D2 c7/04, D4 c7/10, D8 c7/40; S1 c7/02, S4 c7/08, S8 c7/20, S16 c7/80"
#define INTEL_FLOPS_SUM                                                                            \
    "double = D1 + 2*D2 + 4*D4 + 8*D8; single = S1 + 4*S4 + 8*S8 + 16*S16; total = double + "      \
    "single"

#define OCCUPANCY "wait = O*ns/T; reads = N"
#define ZEN_L3_SAMPLED " enallcores=1 enallslices=1 sliceid=3 threadmask=3"
#define BY_DEVICES " tid_en=1 filter_tid=0x3e"
#define THROTTLED "power_throttled = P*ns/T; thermal_throttled = H*ns/T"

/* clang-format off */
/* The same event of four of AMD's I/O dies, or links, whose codes differ by 0x40. */
#define FOUR(symbol, high, umask) \
    symbol " " high "1f/" umask ", " symbol " " high "5f/" umask ", " \
    symbol " " high "9f/" umask ", " symbol " " high "df/" umask
#define ZEN_IO(high) \
    FOUR("R", high, "7fe") ", " FOUR("R", high, "bfe") "; " \
    FOUR("W", high, "7ff") ", " FOUR("W", high, "bff")

const struct recipe recipes[] = {
    /* Unless the firmware has SMT off there are four general counters, and the watchdog may have one. */
    { "topdown", "hswep bdx", "cpu", "I 0e/01, R c2/02, V 0d/03 cmask=1; C 3c, F 9c/01",
      FOUR_WIDE, PERF, RECIPE_WITHOUT_SMT },
    { "topdown", "hswep bdx", "cpu", "I 0e/01, R c2/02, V 0d/03 cmask=1 any=1; C 3c any=1, F 9c/01",
      FOUR_WIDE, PERF, RECIPE_WITH_SMT },
    { "topdown", "skx", "cpu", "I 0e/01, R c2/02, V 0d/01; C 3c, F 9c/01",
      FOUR_WIDE, PERF, RECIPE_WITHOUT_SMT },
    { "topdown", "skx", "cpu", "I 0e/01, R c2/02, V 0d/01 any=1; C 3c any=1, F 9c/01",
      FOUR_WIDE, PERF, RECIPE_WITH_SMT },
    { "topdown", "icx", "cpu", INTEL_SHARES "; D 0d/10, X 0d/01 cmask=1 edge=1",
      "retiring = R; bad_speculation = B + D - 5*X; frontend = F - D; backend = E + 5*X" SLOTS,
      PERF },
    { "topdown", RAPIDS, "cpu", INTEL_SHARES ", M topdown-mem-bound; D ad/10",
      "retiring = R; bad_speculation = B + D; frontend = F - D; backend = E; "
      "memory = M; core = E - M" SLOTS, PERF },
    { "topdown", "srf", "cpu", "F 71, R 72, B 73, E 74",
      "retiring = R; bad_speculation = B; frontend = F; backend = E" SLOTS, PERF },
    { "topdown", "zen4 zen5", "cpu", ZEN_SHARES,
      "retiring = R; bad_speculation = D - R; frontend = F; backend = B" SLOTS, PERF },
    { "topdown", "zen4 zen5", "cpu", "B 1a0/1e, L d6/a2, N d6/02",
      "memory = B*L/N; core = B - memory", PERF },
    { "topdown", "neoverse-v1", "cpu", ARM_SHARES "; M 10",
      "retiring = 8*C*OR/OS - S*OR/OS; bad_speculation = 8*C - S - retiring + 32*M; "
      "frontend = SF - 32*M; backend = SB" SLOTS, ARM_DATA },
    { "topdown", "neoverse-n2", "cpu", ARM_SHARES "; M 10",
      "retiring = 6*C*OR/OS - S*OR/OS; bad_speculation = 6*C - S - retiring + 20*M; "
      "frontend = SF - C - 5*M; backend = SB - 15*M" SLOTS, ARM_DATA, RECIPE_WITH_ERRATUM },
    { "topdown", "neoverse-n2", "cpu", ARM_SHARES "; M 10",
      "retiring = 5*C*OR/OS - S*OR/OS; bad_speculation = 5*C - S - retiring + 20*M; "
      "frontend = SF - 5*M; backend = SB - 15*M" SLOTS, ARM_DATA, RECIPE_WITHOUT_ERRATUM },
    { "topdown", "neoverse-v2", "cpu", ARM_SHARES "; M 10",
      "retiring = 8*C*OR/OS - S*OR/OS; bad_speculation = 8*C - S - retiring + 32*M; "
      "frontend = SF - 8*M; backend = SB - 24*M" SLOTS, ARM_DATA },
    { "topdown", "neoverse-n3", "cpu", ARM_SHARES "; FL 8162",
      "retiring = 5*C*OR/OS - S*OR/OS; bad_speculation = 5*C - S - retiring + 5*FL; "
      "frontend = SF - 5*FL; backend = SB" SLOTS, ARM_DATA },
    { "topdown", "neoverse-v3", "cpu", ARM_SHARES "; FL 8162",
      "retiring = 10*C*OR/OS - S*OR/OS; bad_speculation = 10*C - S - retiring + 10*FL; "
      "frontend = SF - 10*FL; backend = SB" SLOTS, ARM_DATA },
    { "topdown", "neoverse-n3 neoverse-v3", "cpu", "B 3d, L 8164, N 24",
      "memory = B*L/N; core = B - memory", ARM_DATA },

    /* Intel counts instructions, and a fused multiply-add twice. The others count operations. */
    { "flops", "bdx", "cpu", "D1 c7/01, D2 c7/04, D4 c7/10; S1 c7/02, S4 c7/08, S8 c7/20",
      "double = D1 + 2*D2 + 4*D4; single = S1 + 4*S4 + 8*S8; total = double + single", PERF },
    { "flops", "skx icx", "cpu", INTEL_FLOPS, INTEL_FLOPS_SUM, PERF },
    { "flops", RAPIDS, "cpu", INTEL_FLOPS "; H1 cf/01, H2 cf/02, H8 cf/04, H16 cf/08, H32 cf/10",
      INTEL_FLOPS_SUM " + H1 + 2*H2 + 8*H8 + 16*H16 + 32*H32", PERF },
    { "flops", "srf", "cpu", "D c8/01, S c8/02", "double = D; single = S; total = double + single",
      PERF },
    { "flops", "zen2 zen3", "cpu", "T 03/ff", "total = T", PERF },
    { "flops", "zen4", "cpu", "T 03/1f", "total = T", PERF },
    /* perf's masks for the precisions select no type of operation. */
    { "flops", "zen5", "cpu", "T 03/0f; D 03/8f, D 03/af; S 03/4f, S 03/6f",
      "total = T; double = D; single = S", LIKWID },
    /* The first is for each 128 bits of vector length, which only V1 has more of. */
    { "flops", "neoverse-n2 neoverse-n3 neoverse-v2 neoverse-v3", "cpu", "T 80c0, T 80c1",
      "total = T", ARM_DATA },

    { "cache", "hswep bdx", "cpu", "N f1/07", "l2_misses = N", PERF },
    { "cache", "skx icx", "cpu", "N f1/1f", "l2_misses = N", PERF },
    { "cache", RAPIDS, "cpu", "N 25/1f", "l2_misses = N", PERF },
    { "cache", "srf", "cpu", "N 2e/4f", "l2_misses = N", PERF },
    { "cache", "zen2 zen3 zen4", "cpu", "N 64/09, N 71/ff, N 72/ff", "l2_misses = N", PERF },
    /* The higher bits are the L1's prefetches, which the first event has already. */
    { "cache", "zen5", "cpu", "N 64/09, N 71/1f, N 72/1f", "l2_misses = N", PERF },
    { "cache", NEOVERSE, "cpu", "N 17", "l2_misses = N", ARM_DATA },
    { "cache", "hswep bdx skx icx srf " RAPIDS, "cpu", "N 2e/41", "llc_misses = N", PERF },
    { "cache", "zen2 zen3 zen4 zen5", "amd_l3", "N 04/01", "llc_misses = N", PERF },
    { "cache", NEOVERSE, "cpu", "N 37", "llc_misses = N", ARM_DATA },
    { "cache", "hswep bdx skx icx srf", "cpu", "D 08/0e, D 49/0e; I 85/0e",
      "dtlb_walks = D; itlb_walks = I", PERF },
    { "cache", RAPIDS, "cpu", "D 12/0e, D 13/0e; I 11/0e", "dtlb_walks = D; itlb_walks = I", PERF },
    { "cache", "zen2 zen3", "cpu", "D 45/f0; I 85/ff", "dtlb_walks = D; itlb_walks = I", PERF },
    { "cache", "zen4 zen5", "cpu", "D 45/f0; I 85/0f", "dtlb_walks = D; itlb_walks = I", PERF },
    { "cache", NEOVERSE, "cpu", "D 34; I 35", "dtlb_walks = D; itlb_walks = I", ARM_DATA },

    { "numa", "hswep bdx", "cpu", "L d3/01, R d3/04", "local_loads = L; remote_loads = R", PERF },
    { "numa", "skx icx srf " RAPIDS, "cpu", "L d3/01, R d3/02", "local_loads = L; remote_loads = R",
      PERFMON },
    { "numa", "zen2 zen3 zen4 zen5", "cpu", "L 43/08, R 43/40", "local_loads = L; remote_loads = R",
      PERF },

    { "latency", "hswep bdx", "uncore_cbox",
      "O 36/03 filter_opc=0x182, N 35/03 filter_opc=0x182, T 00", OCCUPANCY, PERF },
    { "latency", "skx", "uncore_cha",
      "O 36/21 config1=0x4043300000000, N 35/21 config1=0x4043300000000, T 00", OCCUPANCY, PERF },
    { "latency", "icx", "uncore_cha", "O 36/c817fe01, N 35/c817fe01, T 00", OCCUPANCY, PERF },
    { "latency", RAPIDS, "uncore_cha", "O 36/c817fe01, N 35/c817fe01, T 01", OCCUPANCY, PERF },
    { "latency", "srf", "uncore_cha", "O 36/c827fe01, N 35/c827fe01, T 01", OCCUPANCY, PERF },
    { "latency", "zen4 zen5", "amd_l3", "O ac/3f" ZEN_L3_SAMPLED ", N ad/3f" ZEN_L3_SAMPLED,
      "wait = 10*O; reads = N", PERF },

    { "links", "hswep bdx", "uncore_qpi", "N 00/02", "sent = 8*N", PERF },
    { "links", "skx icx srf " RAPIDS, "uncore_upi", "N 02/0f", "sent = 64*N/9", PERF },
    { "links", "rome milan", "amd_df", "N 7c7/02, N 807/02, N 847/02, N 887/02", "sent = 32*N",
      PERF },
    { "links", "genoa", "amd_df",
      "N b5f/f3e, N b9f/f3e, N bdf/f3e, " FOUR("N", "c", "f3e") ", N d1f/f3e", "sent = 64*N", PERF },
    { "links", "turin", "amd_df",
      "N d5f/f3e, N d9f/f3e, N ddf/f3e, N e1f/f3e, N e5f/f3e, N e9f/f3e", "sent = 64*N", PERFSPECT },

    /* A box has one filter, so these take turns. */
    { "io", "hswep", "uncore_cbox", "R 35/01 filter_opc=0x19e; W 35/01 filter_opc=0x1c8" BY_DEVICES,
      "read = 64*R; write = 64*W", PERFMON },
    { "io", "bdx", "uncore_cbox",
      "R 35/01 filter_opc=0x19e; W 35/01 filter_opc=0x1c8" BY_DEVICES
      "; W 35/01 filter_opc=0x180" BY_DEVICES, "read = 64*R; write = 64*W", PERFMON },
    { "io", "skx", "uncore_iio", "R 83/04 fc_mask=7 ch_mask=0xf, W 83/01 fc_mask=7 ch_mask=0xf",
      "read = 4*R; write = 4*W", PERF },
    { "io", "icx srf " RAPIDS, "uncore_iio",
      "R 83/04 fc_mask=7 ch_mask=0xff, W 83/01 fc_mask=7 ch_mask=0xff", "read = 4*R; write = 4*W",
      PERFMON },
    { "io", "genoa", "amd_df", ZEN_IO("8"), "read = 64*R; write = 64*W", PERF },
    { "io", "turin", "amd_df", ZEN_IO("8") "; " ZEN_IO("9"), "read = 64*R; write = 64*W",
      PERFSPECT },

    { "idle", "hswep bdx skx icx srf " RAPIDS, "cstate_core", "N c6-residency",
      "core_time = ns; core_c6 = N*tick", KERNEL },
    { "idle", "icx srf " RAPIDS, "cstate_core", "N c1-residency", "core_c1 = N*tick", KERNEL },
    { "idle", "hswep bdx skx", "cstate_core", "N3 c3-residency, N7 c7-residency",
      "core_c3 = N3*tick; core_c7 = N7*tick", KERNEL },
    { "idle", "hswep bdx skx icx srf " RAPIDS, "cstate_pkg", "N2 c2-residency, N6 c6-residency",
      "package_time = ns; package_c2 = N2*tick; package_c6 = N6*tick", KERNEL },
    { "idle", "hswep bdx skx icx", "uncore_pcu", "P 05, H 04, T 00", THROTTLED, PERF },
    { "idle", "spr emr", "uncore_pcu", "P 05, H 04, T 01", THROTTLED, PERF },
    { 0 },
};
/* clang-format on */
