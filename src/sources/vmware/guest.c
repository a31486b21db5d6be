#include "sources/vmware/guest.h"

#include "sources/numbers.h"

#define SWITCHED_OFF "'vmware' is not among the presets"

void guest_open(void *self)
{
    struct guest *guest = self;

    guest->hypervisor = x86_hypervisor();
    guest->statistics.worker = worker_new(&guestlib_job, guest->context->loop);
    guest->clocks.worker = worker_new(&pseudo_job, guest->context->loop);
    guest->statistics.fetch = guest->clocks.fetch = NEVER;
}

void guest_close(void *self)
{
    const struct guest *guest = self;

    worker_free(guest->statistics.worker);
    worker_free(guest->clocks.worker);
}

void guest_replan(void *self)
{
    struct guest *guest = self;

    guest->enabled = plan_has_preset(guest->context->plan, "vmware");
    if (guest->enabled)
        return;
    worker_rest(guest->statistics.worker);
    worker_rest(guest->clocks.worker);
}

static void sample_statistics(struct statistics *statistics, struct gaps *gaps, uint64_t deadline)
{
    struct guestlib_sample *sample = &statistics->served;

    *sample = *(const struct guestlib_sample *)worker_ask(statistics->worker, deadline);
    /* The library reports a dead channel as a refusal. From a host that answered, it is a fault. */
    if (sample->outcome.state == SOURCE_OFF && statistics->has_worked)
        sample->outcome.state = SOURCE_FAILING;
    if (sample->outcome.state != SOURCE_WORKING)
        return;

    statistics->session_changes += statistics->has_worked && sample->session != statistics->session;
    statistics->session = sample->session;
    statistics->has_worked = true;

    const uint64_t now = clock_now();
    for (enum statistic id = 0; id < STAT_COUNTER_COUNT; id++)
        if (sample->offered[id])
            sample->values[id] = splice_add(&statistics->counters[id], statistics->session_changes,
                                            sample->values[id], now, gaps);
}

const struct guestlib_sample *guest_statistics(struct guest *guest)
{
    struct statistics *statistics = &guest->statistics;

    if (statistics->fetch == guest->context->fetches)
        return &statistics->served;
    statistics->fetch = guest->context->fetches;
    if (!guest->enabled)
        outcome_set(&statistics->served.outcome, SOURCE_OFF, SWITCHED_OFF);
    else if (guest->hypervisor == HYPERVISOR_OTHER)
        outcome_set(&statistics->served.outcome, SOURCE_ABSENT, NOT_VMWARE);
    else
        sample_statistics(statistics, &guest->context->gaps[SOURCE_VMWARE],
                          guest->context->deadline);
    if (statistics->served.handle_opened)
        guest->hypervisor = HYPERVISOR_VMWARE;
    return &statistics->served;
}

static void sample_clocks(struct clocks *clocks, uint64_t session_changes, struct gaps *gaps,
                          uint64_t deadline)
{
    struct pseudo_sample *sample = &clocks->served;

    *sample = *(const struct pseudo_sample *)worker_ask(clocks->worker, deadline);
    if (sample->outcome.state != SOURCE_WORKING)
        return;

    clocks->leaps += !pseudo_is_continuous(&clocks->previous, sample);
    clocks->previous = *sample;
    for (enum pseudo_counter id = 0; id < PSEUDO_COUNT; id++)
        sample->values[id] = splice_add(&clocks->counters[id], session_changes + clocks->leaps,
                                        sample->values[id], sample->taken, gaps);
}

const struct pseudo_sample *guest_pseudo_counters(struct guest *guest)
{
    struct clocks *clocks = &guest->clocks;
    struct outcome *outcome = &clocks->served.outcome;

    if (clocks->fetch == guest->context->fetches)
        return &clocks->served;
    clocks->fetch = guest->context->fetches;

    /* GuestLib, where it works, tells of new sessions and of a VMware that hides its name. */
    const enum source_state library = guest_statistics(guest)->outcome.state;
    if (!guest->enabled)
        outcome_set(outcome, SOURCE_OFF, SWITCHED_OFF);
    else if (!IS_X86)
        outcome_set(outcome, SOURCE_ABSENT, "only x86 has pseudo-counters");
    else if (guest->hypervisor == HYPERVISOR_VMWARE)
        sample_clocks(clocks, guest->statistics.session_changes,
                      &guest->context->gaps[SOURCE_PSEUDO], guest->context->deadline);
    else if (library == SOURCE_ABSENT)
        outcome_set(outcome, SOURCE_ABSENT, NOT_VMWARE);
    else
        outcome_set(outcome, SOURCE_ABSENT, "not tried: neither CPUID nor GuestLib names VMware");
    return &clocks->served;
}
