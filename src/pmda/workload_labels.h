/* A workload's labels, as domain_add takes them. */
#pragma once

#include "pmda/domains.h"
#include "workloads/workload.h"

/* To be followed by more labels, or by the end of the list. */
/* clang-format off */
#define WORKLOAD_LABEL_ROWS(workload)                                                              \
    { "cgroup", NOWHERE, (workload)->name },                                                       \
    { "kind", NOWHERE, workload_kind_name((workload)->kind) },                                     \
    { "unit", NOWHERE, (workload)->labels[LABEL_UNIT] },                                           \
    { "container", NOWHERE, (workload)->labels[LABEL_CONTAINER] },                                 \
    { "pod", NOWHERE, (workload)->labels[LABEL_POD] },                                             \
    { "namespace", NOWHERE, (workload)->labels[LABEL_NAMESPACE] },                                 \
    { "job", NOWHERE, (workload)->labels[LABEL_JOB] },                                             \
    { "machine", NOWHERE, (workload)->labels[LABEL_MACHINE] }
/* clang-format on */

#define WORKLOAD_LABELS(workload) ((const struct label[]){ WORKLOAD_LABEL_ROWS(workload), { 0 } })
