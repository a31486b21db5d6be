#include "sources/bandwidth/platforms.h"

/* clang-format off */
#define READS(text, bytes) { DIRECTION_READ, text, bytes }
#define WRITES(text, bytes) { DIRECTION_WRITE, text, bytes }
#define BOTH(text, bytes) { DIRECTION_BOTH, text, bytes }

#define INTEL_DRIVER .driver = "the intel_uncore module"
/* To the end of the name: uncore_imc_free_running_N counts the same traffic again. */
#define IMC "^uncore_imc(_\\d+)?$"
/* What a kernel that is older than the processor calls the same boxes. */
#define UNNAMED_IMC "^uncore_type_6_\\d+$"
#define CAS_COUNTS(table) IMC, BY_LIBPFM, { \
    READS(table "_unc_imc0::UNC_M_CAS_COUNT:RD", 64), \
    WRITES(table "_unc_imc0::UNC_M_CAS_COUNT:WR", 64) }, INTEL_DRIVER
#define ICE_LAKE_COUNTS IMC, BY_TERMS, { \
    READS("event=0x04,umask=0x0f", 64), WRITES("event=0x04,umask=0x30", 64) }, INTEL_DRIVER
#define SAPPHIRE_RAPIDS(pmu) "Intel Sapphire or Emerald Rapids", "spr emr", pmu, BY_TERMS, { \
    READS("event=0x05,umask=0xcf", 64), WRITES("event=0x05,umask=0xf0", 64) }, \
    .cluster_maps = { "00110011" }, INTEL_DRIVER
#define SUB_CHANNELS BY_TERMS, { \
    READS("event=0x05,umask=0xcf", 64), READS("event=0x06,umask=0xcf", 64), \
    WRITES("event=0x05,umask=0xf0", 64), WRITES("event=0x06,umask=0xf0", 64) }, INTEL_DRIVER
#define GRANITE_RAPIDS(pmu) "Intel Granite Rapids", "gnr", pmu, SUB_CHANNELS, \
    .cluster_maps = { "11001100", "110022110022" }
#define FOREST(pmu) "Intel Sierra or Clearwater Forest", "srf cwf", pmu, SUB_CHANNELS
#define GRAND_RIDGE(pmu) "Intel Grand Ridge", "grr", pmu, SUB_CHANNELS

/* What the fabric's codes mean on a Ryzen is not known. */
#define EPYC(processors) processors, "^amd_df$", BY_TERMS
#define FABRIC(channels, first) .fabric_channels = (channels), .first_fabric_event = (first), \
    .driver = "the amd_uncore module"

/* The names say 128B, but perf's own metrics take 64 bytes for each scaled count. */
#define POWER9 BY_NAME, { READS("^PM_(MCS\\d+)_128B_RD_DISP_(PORT\\d+)$", 64), \
    WRITES("^PM_(MCS\\d+)_128B_WR_DISP_(PORT\\d+)$", 64) }, .usual_scale = 256
#define POWER10 BY_NAME, { READS("^PM_MCS_128B_RD_DATA_BLOCKS_(MC\\d+)_(CHAN\\d+)$", 128), \
    WRITES("^PM_MCS_64B_WR_DATA_BLOCKS_(MC\\d+)_(CHAN\\d+)$", 64) }, .usual_scale = 4096

/* On x86 the model decides: another generation's codes open too, and count plausible nonsense. */
const struct platform platforms[] = {
    { "Intel Sandy Bridge-EP", "snbep", CAS_COUNTS("snbep") },
    { "Intel Ivy Bridge-EP", "ivbep", CAS_COUNTS("ivbep") },
    { "Intel Haswell-EP", "hswep", CAS_COUNTS("hswep") },
    { "Intel Broadwell-EP or -DE", "bdx", CAS_COUNTS("bdx") },
    { "Intel Skylake-SP or Cascade Lake", "skx", CAS_COUNTS("skx") },
    { "Intel Ice Lake-SP or -D", "icx", ICE_LAKE_COUNTS },
    { "Intel Snow Ridge", "snr", ICE_LAKE_COUNTS },
    { SAPPHIRE_RAPIDS(IMC) },
    { SAPPHIRE_RAPIDS(UNNAMED_IMC) },
    { GRANITE_RAPIDS(IMC) },
    { GRANITE_RAPIDS(UNNAMED_IMC) },
    { FOREST(IMC) },
    { FOREST(UNNAMED_IMC) },
    { GRAND_RIDGE(IMC) },
    { GRAND_RIDGE(UNNAMED_IMC) },
    { "Intel Diamond Rapids", "dmr", IMC, BY_TERMS,
      { READS("event=0x04,umask=0xc5", 64), WRITES("event=0x04,umask=0xca", 64) }, INTEL_DRIVER },
    { "Intel client, Sandy Bridge to Rocket Lake", NULL, "^uncore_imc$", BY_NAME,
      { READS("^data_reads$", 0), WRITES("^data_writes$", 0) } },
    { "Intel client, Tiger Lake or later", NULL, "^uncore_imc_free_running(_\\d+)?$", BY_NAME,
      { READS("^data_read$", 0), WRITES("^data_write$", 0) } },

    { "AMD Zen 4 or later", NULL, "^amd_umc_\\d+$", BY_TERMS,
      { READS("event=0x0a,rdwrmask=1", 64), WRITES("event=0x0a,rdwrmask=2", 64) } },
    { "AMD Zen 1", EPYC("naples"), { BOTH("umask=0x38", 64) }, FABRIC(2, 0x07) },
    { "AMD Zen 2 or 3", EPYC("rome milan"), { BOTH("umask=0x38", 64) }, FABRIC(8, 0x07) },
    /* Each direction is split by whether this socket or the other one asked. */
    { "AMD Zen 4, through the data fabric", EPYC("genoa"),
      { READS("umask=0x7fe", 64), READS("umask=0xbfe", 64),
        WRITES("umask=0x7ff", 64), WRITES("umask=0xbff", 64) }, FABRIC(12, 0x1f) },
    { "AMD Zen 5, through the data fabric", EPYC("turin"),
      { READS("umask=0xffe", 64), WRITES("umask=0xfff", 64) }, FABRIC(12, 0x1f) },

    { "IBM POWER8", NULL, "^nest_mcs\\d_imc$", BY_NAME,
      { READS("^PM_MCS\\d_UP_128B_DATA_XFER$", 0), WRITES("^PM_MCS\\d_DOWN_128B_DATA_XFER$", 0) } },
    { "IBM POWER8, through the 2015 interface", NULL, "^Nest_MCS_Read_BW$", BY_NAME,
      { READS("^(MCS_\\d+)$", 0), WRITES("^(MCS_\\d+)$", 0) }, .write_pmu = "^Nest_MCS_Write_BW$" },
    { "IBM POWER9", NULL, "^nest_mcs\\d+_imc$", POWER9 },
    { "IBM POWER10", NULL, "^nest_mcs\\d+_imc$", POWER10 },
    { "IBM POWER9, through PowerVM", NULL, "^hv_24x7$", POWER9 },
    { "IBM POWER10, through PowerVM", NULL, "^hv_24x7$", POWER10 },

    { "NVIDIA Grace", NULL, "^nvidia_scf_pmu_\\d+$", BY_NAME,
      { READS("^cmem_rd_data$", 32), WRITES("^cmem_wr_total_bytes$", 1) } },
    /* Unfiltered, it would also count the other socket's memory and the GPUs'. */
    { "NVIDIA Tegra410", NULL, "^nvidia_ucf_pmu_\\d+$", BY_NAME,
      { READS("^mem_bytes_rd$", 1), WRITES("^mem_bytes_wr$", 1) }, .filter = "dst_loc_cmem=1" },
    { "AmpereOne", NULL, "^ampere_mcu_pmu_\\d+$", BY_NAME,
      { READS("^rd_rda_sent$", 64), WRITES("^wr_wra_sent$", 64) } },
    { "Alibaba Yitian 710", NULL, "^ali_drw_[0-9a-f]+$", BY_NAME,
      { READS("^hif_rd$", 64), WRITES("^hif_wr$", 64), WRITES("^hif_rmw$", 64) } },
    { "HiSilicon Kunpeng", NULL, "^hisi_sccl\\d+_ddrc\\d+_\\d+$", BY_NAME,
      { READS("^flux_rd$", 32), WRITES("^flux_wr$", 32) } },
    { "Marvell ThunderX2", NULL, "^uncore_dmc_\\d+$", BY_NAME,
      { READS("^read_txns$", 64), WRITES("^write_txns$", 64) } },
    /* The mesh comes after every controller that can be used: it also counts retries. */
    { "Arm CMN", NULL, "^arm_cmn_\\d+$", BY_NAME, { BOTH("^hnf_mc_reqs$", 64) } },
    { "Arm CMN with HN-S nodes", NULL, "^arm_cmn_\\d+$", BY_NAME,
      { BOTH("^hns_mc_reqs_local_all$", 64) } },

    { "HiSilicon Kunpeng 920", NULL, "^hisi_sccl\\d+_ddrc\\d+$",
      .unknown = "sources disagree on how many bytes one count of flux_rd and flux_wr is" },
    { "Arm DMC-620", NULL, "^arm_dmc620_",
      .unknown = "its read and write events and their bytes per count are not public" },
    { "AMD", NULL, "^amd_df$",
      .unknown = "the data fabric's events are known only for EPYC, Zen 1 to 5" },
    { 0 },
};
/* clang-format on */
