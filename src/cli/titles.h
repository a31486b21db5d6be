/* What top and profile call a workload. */
#pragma once

#define WORKLOAD_NAME_METRIC "hwperf.cgroup.name"

/*
 * For a cgroup's instance name: `recorded`, which is its value of that metric or NULL, or else what
 * the path says. NULL unless it is a container, a pod, a job or a VM. The caller frees it.
 */
char *title_of_workload(const char *path, const char *recorded);
