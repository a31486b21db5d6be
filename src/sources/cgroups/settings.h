/* The [cgroups] section, which a plan carries as the source's details. */
#pragma once

#include "plan/plan.h"
#include "workloads/workload.h"

#define INSTANCE_LIMIT 20000

struct cgroup_settings {
    GArray *include, *exclude; /* char: patterns that each end in NUL */
    uint32_t limit;
    uint32_t linger; /* seconds */
    bool finds_names, reads_homes;
    bool estimates_dram;
};

extern const struct section cgroups_section;

/* NULL in a placeholder. */
const struct cgroup_settings *cgroup_settings_of(const struct plan *plan);

/* Whether the workload is to be an instance, if there is room. */
bool cgroup_settings_choose(const struct cgroup_settings *settings,
                            const struct workload *workload);

/* Appends bytes that differ whenever an accountant would act differently. */
void cgroup_settings_sign(const struct cgroup_settings *settings, GByteArray *signature);
