#include "perf/libpfm_errata.h"

#include <fnmatch.h>
#include <glib.h>
#include <stdbool.h>

#define ICE_LAKE "@(icl|icx)"
#define GOLDEN_COVE_AND_LATER "@(spr|emr|gnr|adl_glc)"
#define ICE_LAKE_AND_LATER "@(icl|icx|spr|emr|gnr|adl_glc)"
#define SKYLAKE "@(skl|skx|clx)"
#define HASWELL_AND_BROADWELL "@(hsw|bdw)?(_ep)"

/* The codes are those of Intel's event lists (github.com/intel/perfmon); qa/names tests them. */
static const struct erratum errata[] = {
    { ICE_LAKE_AND_LATER, "TOPDOWN:BACKEND_BOUND_SLOTS", ERRATUM_CODE, 0x02a4 },
    { ICE_LAKE_AND_LATER, "TOPDOWN:BAD_SPEC_SLOTS", ERRATUM_CODE, 0x04a4 },
    { ICE_LAKE_AND_LATER, "TOPDOWN:BR_MISPREDICT_SLOTS", ERRATUM_CODE, 0x08a4 },
    { ICE_LAKE_AND_LATER, "TOPDOWN:MEMORY_BOUND_SLOTS", ERRATUM_CODE, 0x10a4 },
    /* Intel's codes for these two name a fixed counter. Every kernel knows it by perf's. */
    { ICE_LAKE_AND_LATER, "INST_RETIRED:ANY", ERRATUM_CODE, 0x00c0 },
    { ICE_LAKE_AND_LATER, "CPU_CLK_UNHALTED:THREAD", ERRATUM_CODE, 0x003c },
    { GOLDEN_COVE_AND_LATER, "ARITH:@(IDIV|INT_DIVIDER)_ACTIVE", ERRATUM_CODE, 0x010008b0 },
    { GOLDEN_COVE_AND_LATER, "EXE:AMX_BUSY", ERRATUM_CODE, 0x02b7 },
    { GOLDEN_COVE_AND_LATER, "INST_RETIRED:STALL_CYCLES", ERRATUM_NO_CODE },
    { GOLDEN_COVE_AND_LATER, "INT_MISC:UNKNOWN_BRANCH_CYCLES", ERRATUM_CODE, 0x40ad, 0x7 },
    { GOLDEN_COVE_AND_LATER, "MEM_TRANS_RETIRED:STORE_SAMPLE", ERRATUM_CODE, 0x02cd },
    { GOLDEN_COVE_AND_LATER, "UOPS_RETIRED:MS", ERRATUM_CODE, 0x04c2, 0x8 },
    { "gnr", "FRONTEND_RETIRED:MISP_ANT", ERRATUM_CODE, 0x02c6, 0x9 },
    { ICE_LAKE, "MEM_LOAD_MISC_RETIRED:UC", ERRATUM_CODE, 0x04d4 },
    { SKYLAKE, "UOPS_RETIRED:STALL_CYCLES", ERRATUM_CODE, 0x018002c2 },
    { SKYLAKE, "UOPS_RETIRED:TOTAL_CYCLES", ERRATUM_CODE, 0x108002c2 },
    { HASWELL_AND_BROADWELL, "L2_RQSTS:CODE_RD_HIT", ERRATUM_UNIT_MASK, 0xc4 },
    { HASWELL_AND_BROADWELL, "L2_RQSTS:DEMAND_DATA_RD_HIT", ERRATUM_UNIT_MASK, 0xc1 },
    { HASWELL_AND_BROADWELL, "L2_RQSTS:DEMAND_RFO_HIT", ERRATUM_UNIT_MASK, 0xc2 },
    { HASWELL_AND_BROADWELL, "L2_RQSTS:L2_PF_HIT", ERRATUM_UNIT_MASK, 0xd0 },
    { HASWELL_AND_BROADWELL, "L2_RQSTS:L2_PF_MISS", ERRATUM_UNIT_MASK, 0x30 },
    { "ivb?(_ep)", "MOVE_ELIMINATION:INT_ELIMINATED", ERRATUM_UNIT_MASK, 0x01 },
    { "ivb?(_ep)", "MOVE_ELIMINATION:INT_NOT_ELIMINATED", ERRATUM_UNIT_MASK, 0x04 },
    { "ivb_ep", "MEM_LOAD_UOPS_LLC_MISS_RETIRED:LOCAL_DRAM", ERRATUM_UNIT_MASK, 0x03 },
    { "nhm?(_ex)", "MACRO_INSTS:FUSIONS_DECODED", ERRATUM_CODE, 0x01a6 },
    { "glm", "CPU_CLK_UNHALTED:CORE?(_P)", ERRATUM_CODE, 0x003c },
    { "glm", "CPU_CLK_UNHALTED:REF", ERRATUM_CODE, 0x013c },

    { "snbep_unc_qpi*", "UNC_Q_CTO_COUNT", ERRATUM_CODE, 0x200038 },
    { "ivbep_unc_ha*", "UNC_H_BYPASS_IMC:TAKEN", ERRATUM_UNIT_MASK, 0x01 },
    { "ivbep_unc_ha*", "UNC_H_BYPASS_IMC:NOT_TAKEN", ERRATUM_UNIT_MASK, 0x02 },
    { "ivbep_unc_*", "UNC_@(H|R2)_RING_??_USED:CW_VR1_EVEN", ERRATUM_UNIT_MASK, 0x10 },
    { "ivbep_unc_*", "UNC_@(H|R2)_RING_??_USED:CW_VR1_ODD", ERRATUM_UNIT_MASK, 0x20 },
    { "ivbep_unc_*", "UNC_@(H|R2)_RING_??_USED:CCW_VR1_EVEN", ERRATUM_UNIT_MASK, 0x40 },
    { "ivbep_unc_*", "UNC_@(H|R2)_RING_??_USED:CCW_VR1_ODD", ERRATUM_UNIT_MASK, 0x80 },
    { "ivbep_unc_pcu", "UNC_P_FREQ_MIN_PERF_P_CYCLES", ERRATUM_CODE, 0x62 },
    { "@(ivb|hsw)ep_unc_imc*", "UNC_M_CAS_COUNT:RD_WMM", ERRATUM_UNIT_MASK, 0x10 },
    { "@(ivb|hsw)ep_unc_imc*", "UNC_M_CAS_COUNT:RD_RMM", ERRATUM_UNIT_MASK, 0x20 },
    { "hswep_unc_imc*", "UNC_M_??_CAS_RANK?:BANK12", ERRATUM_UNIT_MASK, 0x0c },
    { "hswep_unc_imc*", "UNC_M_??_CAS_RANK?:BANK13", ERRATUM_UNIT_MASK, 0x0d },
    { "hswep_unc_imc*", "UNC_M_??_CAS_RANK?:BANK14", ERRATUM_UNIT_MASK, 0x0e },
    { "hswep_unc_imc*", "UNC_M_??_CAS_RANK?:BANK15", ERRATUM_UNIT_MASK, 0x0f },
    { "hswep_unc_imc*", "UNC_M_??_CAS_RANK?:BANKG1", ERRATUM_UNIT_MASK, 0x12 },
    { "hswep_unc_imc*", "UNC_M_??_CAS_RANK?:BANKG2", ERRATUM_UNIT_MASK, 0x13 },
    { "hswep_unc_imc*", "UNC_M_??_CAS_RANK?:BANKG3", ERRATUM_UNIT_MASK, 0x14 },
    { "hswep_unc_*", "UNC_[CHS]_RING_@(AD|AK|BL)_USED:@(UP|CW)", ERRATUM_UNIT_MASK, 0x03 },
    { "hswep_unc_*", "UNC_[CHS]_RING_@(AD|AK|BL)_USED:@(DOWN|CCW)", ERRATUM_UNIT_MASK, 0x0c },
    { "hswep_unc_cbo*", "UNC_C_RING_@(AD|AK|BL)_USED:ALL", ERRATUM_UNIT_MASK, 0x0f },
    { "hswep_unc_cbo*", "UNC_C_RING_BOUNCES:AK", ERRATUM_UNIT_MASK, 0x02 },
    { "hswep_unc_cbo*", "UNC_C_RING_BOUNCES:BL", ERRATUM_UNIT_MASK, 0x04 },
    { "hswep_unc_cbo*", "UNC_C_RXR_@(IRQ|ISMQ)_RETRY2:BL_SBO", ERRATUM_UNIT_MASK, 0x02 },
    { "hswep_unc_r2pcie", "UNC_R2_RING_IV_USED:ANY", ERRATUM_UNIT_MASK, 0x0f },
    { "hswep_unc_r*", "UNC_R?_STALL_NO_SBO_CREDIT:SBO1_AD", ERRATUM_UNIT_MASK, 0x02 },
    { "hswep_unc_r*", "UNC_R?_STALL_NO_SBO_CREDIT:SBO0_BL", ERRATUM_UNIT_MASK, 0x04 },
    { "hswep_unc_r*", "UNC_R?_STALL_NO_SBO_CREDIT:SBO1_BL", ERRATUM_UNIT_MASK, 0x08 },
    { "bdx_unc_sbo*", "UNC_S_RING_@(AD|AK|BL)_USED:DOWN", ERRATUM_UNIT_MASK, 0x0c },
    { "bdx_unc_qpi*", "UNC_Q_RXL_FLITS_G0:IDLE", ERRATUM_UNIT_MASK, 0x01 },
    { "skx_unc_cha*", "UNC_C_TOR_OCCUPANCY:ALL", ERRATUM_UNIT_MASK, 0xff },
    { "skx_unc_upi*", "UNC_UPI_TXL_BASIC_HDR_MATCH:RSPCNFLT", ERRATUM_CODE, 0x10000aa04 },
    { "skx_unc_upi*", "UNC_UPI_TXL_BASIC_HDR_MATCH:RSPI", ERRATUM_CODE, 0x100002a04 },
    { "skx_unc_upi*", "UNC_UPI_RXL_BASIC_HDR_MATCH:RSPCNFLT", ERRATUM_CODE, 0x10000aa05 },
    { "skx_unc_upi*", "UNC_UPI_RXL_BASIC_HDR_MATCH:RSPI", ERRATUM_CODE, 0x100002a05 },
};

const struct erratum *libpfm_erratum(const char *table, const char *name)
{
    bool is_of_table = false;

    for (const struct erratum *row = errata; row < errata + G_N_ELEMENTS(errata); row++) {
        if (row == errata || !g_str_equal(row->tables, row[-1].tables))
            is_of_table = fnmatch(row->tables, table, FNM_EXTMATCH) == 0;
        if (is_of_table && fnmatch(row->name, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return row;
    }
    return NULL;
}
