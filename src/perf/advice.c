#include "perf/advice.h"

#include <fnmatch.h>
#include <string.h>

#define SEVERAL "give each its own line, as NAME = SPEC; hwperf groups them by itself"

/* The first extended glob that fits decides, whatever the case. */
static const struct {
    const char *names;
    const char *advice;
} foreign_names[] = {
    { "?(x86::)APERF", "write msr/aperf/; the preset 'core' counts it as aperf" },
    { "?(x86::)MPERF", "write msr/mperf/; the preset 'core' counts it as mperf" },
    { "?(x86::)TSC", "write msr/tsc/; the preset 'core' counts it as tsc" },
    { "?(rapl::)RAPL_ENERGY_PKG*", "write power/energy-pkg/, or add the preset 'energy'" },
    { "?(rapl::)RAPL_ENERGY_DRAM*", "write power/energy-ram/, or add the preset 'energy'" },
    { "?(rapl::)RAPL_ENERGY_CORES*", "write power/energy-cores/" },
    { "?(rapl::)RAPL_ENERGY_GPU*", "write power/energy-gpu/" },
    { "?(rapl::)RAPL_ENERGY_PSYS*", "write power/energy-psys/" },
    { "RAPL:*", "write power/energy-pkg/ and its like, or add the preset 'energy'" },
    { "PAPI_TOT_INS", "it is one of PAPI's presets; write instructions" },
    { "PAPI_TOT_CYC", "it is one of PAPI's presets; write cycles" },
    { "PAPI_REF_CYC", "it is one of PAPI's presets; write ref-cycles" },
    { "PAPI_BR_INS", "it is one of PAPI's presets; write branches" },
    { "PAPI_BR_MSP", "it is one of PAPI's presets; write branch-misses" },
    { "PAPI_*",
      "it is one of PAPI's presets; write the native events that 'papi_avail -e' shows for it" },
    { "@(tma_*|ipc|cpi|TopdownL[1-6])",
      "it is one of perf's metrics; write the events that 'perf stat -M' shows for it" },
    { "@(duration|user|system)_time",
      "perf measures that itself; write cpu-clock, or use PCP's kernel.all.cpu" },
    { "mem:0x*", "it is a breakpoint in one process; count that with perf itself" },
};

/* Those of PMU/TERM,TERM/ are part of one event. */
static bool has_outside_terms(const char *spec, const char *characters)
{
    bool is_in_terms = false;

    for (; *spec; spec++) {
        is_in_terms ^= *spec == '/';
        if (!is_in_terms && strchr(characters, *spec))
            return true;
    }
    return false;
}

bool advice_check_form(const char *spec, GError **error)
{
    if (*spec == '-' || g_str_has_prefix(spec, "perf "))
        return fail(error, ERROR_INVALID,
                    "'%s' is part of a command; write only the event that follows -e", spec);
    if (has_outside_terms(spec, "{}"))
        return fail(error, ERROR_INVALID, "'%s' is a group of events; " SEVERAL, spec);
    if (has_outside_terms(spec, ", "))
        return fail(error, ERROR_INVALID, "'%s' is several events; " SEVERAL, spec);
    if (!strchr(spec, '/') && strpbrk(spec, "*?["))
        return fail(error, ERROR_INVALID,
                    "'%s' is a pattern; give each event that \"hwperf list '%s'\" shows its own "
                    "line, as NAME = SPEC",
                    spec, spec);
    return true;
}

bool advice_check_name(const char *spec, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(foreign_names); i++)
        if (fnmatch(foreign_names[i].names, spec, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return fail(error, ERROR_INVALID, "'%s' is not an event here: %s", spec,
                        foreign_names[i].advice);
    return true;
}
