#include "perf/virtual_pmu.h"

#include "perf/generic.h"
#include "perf/processor.h"
#include "util/cpulist.h"
#include "util/each.h"

#include <inttypes.h>
#include <math.h>
#include <sched.h>

#define LOOP_LENGTH 4000000
#define ATTEMPTS 3 /* one bad count may be the hypervisor's moving us to another CPU */

#if IS_X86
#include <cpuid.h>

static bool may_be_virtual(void)
{
    const unsigned hypervisor = 1U << 31;
    unsigned eax, ebx, ecx, edx;

    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & hypervisor;
}
#else
/* Arm has no sure sign of a hypervisor, and most POWER machines run under one. */
static bool may_be_virtual(void)
{
    return true;
}
#endif

/* On whichever CPU this thread is, so that it disturbs no other. */
static bool count_here(const struct pmus *pmus, struct loop_count *count)
{
    const struct encoding generic = { .type = PERF_TYPE_HARDWARE,
                                      .config = { PERF_COUNT_HW_INSTRUCTIONS } };
    const unsigned cpu = (unsigned)sched_getcpu();
    bool counted = false;
    struct event instructions;

    event_init(&instructions);
    generic_add(pmus, generic, &instructions, NULL);
    for_each_item(const struct encoding, encoding, instructions.encodings) {
        const struct pmu *pmu = pmus->all->pdata[encoding->pmu];

        if (!counted && cpulist_has(pmu->cpus, cpu))
            counted = instructions_count(encoding, cpu, LOOP_LENGTH, count, NULL);
    }
    event_clear(&instructions);
    return counted;
}

static struct pmu_verdict test(const struct pmus *pmus)
{
    struct loop_count count = { 0 };
    unsigned wrong = 0;

    for (unsigned attempt = 0; attempt < 2 * ATTEMPTS && wrong < ATTEMPTS; attempt++) {
        if (!count_here(pmus, &count))
            continue;
        if (fabs((double)count.counted / (double)count.executed - 1) <= INSTRUCTION_TOLERANCE)
            return (struct pmu_verdict){ VERDICT_TRUSTED };
        wrong++;
    }
    return (struct pmu_verdict){ wrong == ATTEMPTS ? VERDICT_MISCOUNTS : VERDICT_UNTESTED, count };
}

static bool needs_core_pmu(const struct pmus *pmus, const struct event *event)
{
    for_each_item(const struct encoding, encoding, event->encodings)
        if (((const struct pmu *)pmus->all->pdata[encoding->pmu])->kind == PMU_CORE)
            return true;
    return false;
}

bool virtual_pmu_admit(struct pmu_verdict *verdict, const struct pmus *pmus,
                       const struct event *event, GError **error)
{
    if (*pmus->root || !needs_core_pmu(pmus, event))
        return true;
    if (verdict->state == VERDICT_UNTESTED)
        *verdict = may_be_virtual() ? test(pmus) : (struct pmu_verdict){ VERDICT_TRUSTED };
    return verdict->state != VERDICT_MISCOUNTS ||
           fail(error, ERROR_UNSUPPORTED,
                "this machine's virtual PMU counted %" PRIu64 " instructions in a loop of %" PRIu64
                ", so none of its events is trusted",
                verdict->evidence.counted, verdict->evidence.executed);
}
