#include "cli/titles.h"

#include "workloads/workload.h"

char *title_of_workload(const char *path, const char *recorded)
{
    if (recorded)
        return g_strdup(recorded);

    g_autoptr(workload_t) workload = workload_new(path);
    return workload_title(workload);
}
