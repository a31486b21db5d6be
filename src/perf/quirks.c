#include "perf/quirks.h"

#include <fnmatch.h>
#include <glib.h>

/* The first row whose extended glob fits is the only one used. */
static const struct driver {
    const char *names;
    struct pmu_quirks quirks;
} drivers[] = {
    { "@(software|tracepoint)", { .is_software = true } },
    { "msr", { .is_software = true, .counts_every_level = true } },
    /* Intel's hybrid PMUs. Arm's are found by CPU, and before Linux 6.6 refuse to be named. */
    { "cpu_*", { .needs_type = true } },
    { "armv[89]_*", { .is_pmuv3 = true } },
    /* Every mesh names CPU 0 unless the firmware gives it a node. */
    { "arm_cmn*", { CPUMASK_JOINT } },
    { "arm_dmc620_*", { .may_lack_cpumask = true } }, /* in Linux 6.1 */
    { "amd_@(df|umc)*", { CPUMASK_LOCAL, .counts_each_fabric = true, .wears_out = true } },
    { "amd_nb", { .counts_each_fabric = true, .wears_out = true } },
    { "amd_l3", { CPUMASK_LOCAL, .wears_out = true } },
    { "amd_*", { .wears_out = true } },
    { "ali_drw_*", { .stops_together = true } },
    { "hv_24x7", { CPUMASK_NOTHING, .group_limit = 32, .selects_chip = true } },
    { "@(uncore_|cstate_|[Nn]est_|hisi_sccl|nvidia_[su]cf|ampere_)*", { CPUMASK_LOCAL } },
    { "power?(_*)", { CPUMASK_LOCAL } },
    { "@(cpu|imc|i915|@(arm|hv_|hisi_|nvidia_|ali_|cxl_pmu|smmuv3)*)" },
};

struct pmu_quirks pmu_quirks(const char *name)
{
    struct pmu_quirks quirks = { 0 };

    for (size_t i = 0; !quirks.is_known && i < G_N_ELEMENTS(drivers); i++) {
        if (fnmatch(drivers[i].names, name, FNM_EXTMATCH) == 0) {
            quirks = drivers[i].quirks;
            quirks.is_known = true;
        }
    }
    return quirks;
}

bool quirks_know_word(const char *word)
{
    static const char *const patterns[] = {
        "@(slots|mem-@(loads?(-aux)|stores)|cycles-?(c)t|@(tx|el)-@(start|commit|abort|capacity?(-"
        "read|-write)|conflict))",
        "topdown-@(retiring|bad-spec|@(fe|be|mem)-bound|heavy-ops|br-mispredict|fetch-@(lat|"
        "bubbles))",
        "topdown-@(total-slots|slots-@(issued|retired)|recovery-bubbles)",
        "@(any|pc|in_tx?(_cp)|ldlat|frontend|offcore_rsp|snoop_rsp|eq|cmask|edge|inv|umask)",
        "@(tsc|[am]perf|pperf|smi|irperf|ptsc|cpu_thermal_margin)",
        "@(energy-@(pkg|ram|core?(s)|gpu|psys)|c+([0-9])-residency|cas_count_@(read|write)?(_sch["
        "01]))",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (fnmatch(patterns[i], word, FNM_EXTMATCH) == 0)
            return true;
    return false;
}
