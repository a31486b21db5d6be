#include "plan/perfevent_tables.h"

#include <fnmatch.h>
#include <glib.h>

/* Extended globs. The first row that fits is used. */
struct owner {
    const char *pattern;
    const char *processors;
};

static const struct owner tables[] = {
    { "@(perf|perf_raw|rapl)", "" },
    { "ix86arch", "intel" },
    { "core", "core2" },
    { "atom", "bonnell" },
    { "nhm?(_unc)", "nhm" },
    { "nhm_ex", "nhmex" },
    { "wsm", "wsm" },
    { "wsm_dp", "wsmep wsmex" },
    { "wsm_unc", "wsmep" },
    { "snb?(_unc_*)", "snb" },
    { "@(snb_ep|snbep_unc_*)", "snbep" },
    { "ivb?(_unc_*)", "ivb" },
    { "@(ivb_ep|ivbep_unc_*)", "ivbep" },
    { "hsw", "hsw" },
    { "@(hsw_ep|hswep_unc_*)", "hswep" },
    { "bdw", "bdw" },
    { "@(bdw_ep|bdx_unc_*)", "bdx" },
    { "skl", "skl" },
    { "skx?(_unc_*)", "skx" },
    { "clx", "clx" },
    { "icl", "icl tgl rkl" },
    { "icx?(_unc_*)", "icx" },
    { "spr?(_unc_*)", "spr" },
    { "emr", "emr" },
    { "gnr?(_unc_*)", "gnr" },
    { "adl_@(glc|grt)", "adl rpl" },
    { "slm", "slm" },
    { "glm", "glm" },
    { "tmt", "snr tmt" },
    { "knl?(_unc_*)", "knl" },
    { "knm?(_unc_*)", "knm" },
    { "amd64_rapl", "amd" },
    { "amd64_fam10h_barcelona", "barcelona" },
    { "amd64_fam10h_shanghai", "shanghai" },
    { "amd64_fam10h_istanbul", "istanbul" },
    { "amd64_fam15h_@(interlagos|nb)", "fam15h" },
    { "amd64_fam16h", "fam16h" },
    { "amd64_fam17h?(_zen1)", "zen1" },
    { "amd64_fam17h_zen2", "zen2" },
    { "amd64_fam19h_zen3?(_l3)", "zen3" },
    { "amd64_fam19h_zen4", "zen4" },
    { "amd64_fam1ah_zen5?(_l3)", "zen5" },
    { "arm_n1", "neoverse-n1" },
    { "arm_n2", "neoverse-n2" },
    { "arm_n3", "neoverse-n3" },
    { "arm_v1", "neoverse-v1" },
    { "arm_v2", "neoverse-v2" },
    { "arm_v3", "neoverse-v3" },
    { "@(arm_thunderx2|tx2_*)", "thunderx2" },
    { "arm_a64fx", "a64fx" },
    { "@(arm_kunpeng|hisi_sccl*)", "kunpeng920" },
    { "power7", "power7" },
    { "@(power8|powerpc_nest_*)", "power8" },
    { "power9", "power9" },
    { "power10", "power10" },
    { 0 },
};

static const struct owner kernel_pmus[] = {
    { "@(uncore_|cstate_|cpu_core|cpu_atom|i915)*", "intel" },
    { "@(amd_|ibs_)*", "amd" },
    { "@(arm|hisi_|smmuv3)*", "arm" },
    { "@(hv_24x7|hv_gpci|nest_|core_imc|thread_imc)*", "power" },
    { 0 },
};

static bool fits(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static const char *look_up(const struct owner *owner, const char *text)
{
    while (owner->pattern && !fits(owner->pattern, text))
        owner++;
    return owner->processors;
}

const char *perfevent_table_processors(const char *table)
{
    return look_up(tables, table);
}

bool perfevent_table_is_unit(const char *table)
{
    return fits("@(*_unc_*|*_l3|*_nb|*rapl|tx2_*|hisi_sccl*|powerpc_nest_*)", table);
}

const char *perfevent_pmu_vendor(const char *text)
{
    return look_up(kernel_pmus, text) ?: "";
}

bool perfevent_is_heading(const char *word)
{
    g_autofree char *bare = g_strstrip(g_strdelimit(g_strdup(word), "\"", ' '));

    return fits("@(dynamic|*:derived)", bare) || perfevent_table_processors(bare);
}
