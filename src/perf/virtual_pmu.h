/* Keeps events off a virtual machine's core PMU if that counts nonsense. */
#pragma once

#include "perf/instructions.h"

/* Begin with a zeroed one. It holds no pointer, so it can be copied to another process. */
struct pmu_verdict {
    enum { VERDICT_UNTESTED, VERDICT_TRUSTED, VERDICT_MISCOUNTS } state;
    struct loop_count evidence; /* for VERDICT_MISCOUNTS */
};

/*
 * Fails, with ERROR_UNSUPPORTED, if `event` needs a core PMU that miscounts. Until there is a
 * verdict, each such event tries for one, which takes about a millisecond of this thread. A PMU
 * that cannot be tested now, for want of a free counter or of permission, is admitted.
 */
bool virtual_pmu_admit(struct pmu_verdict *verdict, const struct pmus *pmus,
                       const struct event *event, GError **error);
