#include "perf/arm.h"

#define CODE_MASK 0xffff /* the driver ignores the other bits */
#define SOFTWARE_INCREMENT 0x00
#define CHAIN 0x1e

/* The architecture's common events, which the processor says that it has or has not. */
static const struct common_event {
    uint16_t code;
    const char *name;
} common_events[] = {
    /* clang-format off */
    { 0x01, "l1i_cache_refill" }, { 0x02, "l1i_tlb_refill" }, { 0x03, "l1d_cache_refill" },
    { 0x04, "l1d_cache" }, { 0x05, "l1d_tlb_refill" }, { 0x06, "ld_retired" },
    { 0x07, "st_retired" }, { 0x08, "inst_retired" }, { 0x09, "exc_taken" }, { 0x0a, "exc_return" },
    { 0x0b, "cid_write_retired" }, { 0x0c, "pc_write_retired" }, { 0x0d, "br_immed_retired" },
    { 0x0e, "br_return_retired" }, { 0x0f, "unaligned_ldst_retired" }, { 0x10, "br_mis_pred" },
    { 0x11, "cpu_cycles" }, { 0x12, "br_pred" }, { 0x13, "mem_access" }, { 0x14, "l1i_cache" },
    { 0x15, "l1d_cache_wb" }, { 0x16, "l2d_cache" }, { 0x17, "l2d_cache_refill" },
    { 0x18, "l2d_cache_wb" }, { 0x19, "bus_access" }, { 0x1a, "memory_error" },
    { 0x1b, "inst_spec" }, { 0x1c, "ttbr_write_retired" }, { 0x1d, "bus_cycles" },
    { 0x1f, "l1d_cache_allocate" }, { 0x20, "l2d_cache_allocate" }, { 0x21, "br_retired" },
    { 0x22, "br_mis_pred_retired" }, { 0x23, "stall_frontend" }, { 0x24, "stall_backend" },
    { 0x25, "l1d_tlb" }, { 0x26, "l1i_tlb" }, { 0x27, "l2i_cache" }, { 0x28, "l2i_cache_refill" },
    { 0x29, "l3d_cache_allocate" }, { 0x2a, "l3d_cache_refill" }, { 0x2b, "l3d_cache" },
    { 0x2c, "l3d_cache_wb" }, { 0x2d, "l2d_tlb_refill" }, { 0x2e, "l2i_tlb_refill" },
    { 0x2f, "l2d_tlb" }, { 0x30, "l2i_tlb" }, { 0x31, "remote_access" }, { 0x32, "ll_cache" },
    { 0x33, "ll_cache_miss" }, { 0x34, "dtlb_walk" }, { 0x35, "itlb_walk" },
    { 0x36, "ll_cache_rd" }, { 0x37, "ll_cache_miss_rd" }, { 0x38, "remote_access_rd" },
    { 0x39, "l1d_cache_lmiss_rd" }, { 0x3a, "op_retired" }, { 0x3b, "op_spec" }, { 0x3c, "stall" },
    { 0x3d, "stall_slot_backend" }, { 0x3e, "stall_slot_frontend" }, { 0x3f, "stall_slot" },
    { 0x4000, "sample_pop" }, { 0x4001, "sample_feed" }, { 0x4002, "sample_filtrate" },
    { 0x4003, "sample_collision" }, { 0x4004, "cnt_cycles" }, { 0x4005, "stall_backend_mem" },
    { 0x4006, "l1i_cache_lmiss" }, { 0x4009, "l2d_cache_lmiss_rd" }, { 0x400a, "l2i_cache_lmiss" },
    { 0x400b, "l3d_cache_lmiss_rd" }, { 0x400c, "trb_wrap" }, { 0x400e, "trb_trig" },
    { 0x4010, "trcextout0" }, { 0x4011, "trcextout1" }, { 0x4012, "trcextout2" },
    { 0x4013, "trcextout3" }, { 0x4018, "cti_trigout4" }, { 0x4019, "cti_trigout5" },
    { 0x401a, "cti_trigout6" }, { 0x401b, "cti_trigout7" }, { 0x4020, "ldst_align_lat" },
    { 0x4021, "ld_align_lat" }, { 0x4022, "st_align_lat" }, { 0x4024, "mem_access_checked" },
    { 0x4025, "mem_access_checked_rd" }, { 0x4026, "mem_access_checked_wr" },
    /* clang-format on */
};

static bool has_file(const struct pmus *pmus, const struct pmu *pmu, const char *folder,
                     const char *name)
{
    g_autofree char *path = g_build_filename(pmus->directory, pmu->name, folder, name, NULL);

    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/*
 * Whether the driver is new enough to list the event where it exists. Versions say little, given
 * backports, so this looks for files of about the same age as the event's name.
 */
static bool would_be_listed(const struct pmus *pmus, const struct pmu *pmu, uint16_t code)
{
    if (code >= 0x400c && code <= 0x401b) /* named in Linux 5.18; the file is from 5.17 */
        return has_file(pmus, pmu, "format", "rdpmc");
    if (code >= 0x31) /* named by 5.9; the file is from 5.10 */
        return has_file(pmus, pmu, "caps", "slots");
    return has_file(pmus, pmu, "events", NULL);
}

bool arm_check(const struct pmus *pmus, const struct encoding *encoding, GError **error)
{
    const struct pmu *pmu = pmus->all->pdata[encoding->pmu];
    const uint16_t code = encoding->config[0] & CODE_MASK;

    /* The driver itself refuses a generic event that the processor lacks. */
    if (!pmu->quirks.is_pmuv3 || encoding->type != pmu->type)
        return true;
    if (code == SOFTWARE_INCREMENT || code == CHAIN)
        return fail(error, ERROR_UNSUPPORTED,
                    "the PMU %s does not have event 0x%02x as one that programs can count",
                    pmu->name, code);
    for (size_t i = 0; i < G_N_ELEMENTS(common_events); i++) {
        const struct common_event *common = &common_events[i];

        if (common->code == code && !has_file(pmus, pmu, "events", common->name) &&
            would_be_listed(pmus, pmu, code))
            return fail(error, ERROR_UNSUPPORTED, "the PMU %s does not have event 0x%02x, %s",
                        pmu->name, code, common->name);
    }
    return true;
}

char *arm_event_terms(const struct pmu *pmu, const char *name)
{
    for (size_t i = 0; pmu->quirks.is_pmuv3 && i < G_N_ELEMENTS(common_events); i++)
        if (g_str_equal(common_events[i].name, name))
            return g_strdup_printf("event=%#x", common_events[i].code);
    return NULL;
}
