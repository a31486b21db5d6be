#include "sources/vmware/pseudo.h"

#include "sources/vmware/x86.h"

#include <setjmp.h>
#include <signal.h>

#define FIRST_SELECTOR 0x10000
#define FASTEST_TSC_GHZ 6
/* Real time outruns the guest's clock while the VM is held up, and showing that is its purpose. */
#define LONGEST_STALL (60 * SECOND)
/* The child may lose its CPU between two of its reads. */
#define LONGEST_READ (200 * MILLISECOND)

static sigjmp_buf before_reading;

static void on_fault(int signal_number)
{
    siglongjmp(before_reading, signal_number);
}

/* Most VMs fault, and the kernel would log each fault that has no handler. */
static void catch_faults(void)
{
    static bool catching;
    const struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_NODEFER };

    if (catching)
        return;
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGILL, &action, NULL);
    catching = true;
}

static void take_sample(void *answer)
{
    struct pseudo_sample *sample = answer;

    catch_faults();
    if (sigsetjmp(before_reading, false)) {
        outcome_set(&sample->outcome, SOURCE_OFF,
                    "the pseudo-counters are off: set monitor_control.pseudo_perfctr = TRUE for "
                    "this VM");
        return;
    }
    for (enum pseudo_counter counter = 0; counter < PSEUDO_COUNT; counter++)
        sample->values[counter] = x86_read_counter(FIRST_SELECTOR + counter);
    sample->taken = clock_now();
    outcome_set(&sample->outcome, SOURCE_WORKING,
                "VMware's pseudo-counters: the host's TSC, real time and apparent time");
}

const struct job pseudo_job = {
    .process = "hwperf-pseudo",
    .subject = "the reader of the pseudo-counters",
    .answer_size = sizeof(struct pseudo_sample),
    .answer = take_sample,
};

bool pseudo_is_continuous(const struct pseudo_sample *before, const struct pseudo_sample *after)
{
    const uint64_t longest = after->taken - before->taken + LONGEST_STALL;
    uint64_t steps[PSEUDO_COUNT];

    /* A fall wraps round to a step that is far too long. */
    for (enum pseudo_counter counter = 0; counter < PSEUDO_COUNT; counter++)
        steps[counter] = after->values[counter] - before->values[counter];
    return steps[PSEUDO_REAL] <= longest && steps[PSEUDO_APPARENT] <= longest &&
           steps[PSEUDO_HOST_TSC] / FASTEST_TSC_GHZ <= steps[PSEUDO_REAL] + LONGEST_READ;
}
