#include "sources/vmware/guest.h"

#include "sources/vmware/splice.h"
#include "sources/vmware/x86.h"

#define SWITCHED_OFF "'vmware' is not among the presets"

struct statistics {
    struct worker *worker;
    uint64_t round;
    struct guestlib_sample served;
    bool has_worked;
    uint64_t session;
    uint64_t session_changes;
    struct splice counters[STAT_COUNTER_COUNT];
    struct gaps gaps;
};

struct clocks {
    struct worker *worker;
    uint64_t round;
    struct pseudo_sample served;
    struct pseudo_sample previous; /* as it was read */
    uint64_t leaps;
    struct splice counters[PSEUDO_COUNT];
    struct gaps gaps;
};

struct guest {
    bool enabled;
    enum hypervisor hypervisor;
    struct statistics statistics;
    struct clocks clocks;
};

struct guest *guest_new(struct loop *loop)
{
    struct guest *guest = g_new0(struct guest, 1);

    guest->hypervisor = x86_hypervisor();
    guest->statistics.worker = worker_new(&guestlib_job, loop);
    guest->clocks.worker = worker_new(&pseudo_job, loop);
    return guest;
}

void guest_free(struct guest *guest)
{
    worker_free(guest->statistics.worker);
    worker_free(guest->clocks.worker);
    g_free(guest);
}

void guest_configure(struct guest *guest, bool enabled)
{
    guest->enabled = enabled;
    if (guest->enabled)
        return;
    worker_rest(guest->statistics.worker);
    worker_rest(guest->clocks.worker);
}

static void sample_statistics(struct statistics *statistics)
{
    struct guestlib_sample *sample = &statistics->served;

    *sample = *(const struct guestlib_sample *)worker_ask(statistics->worker);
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
                                            sample->values[id], now, &statistics->gaps);
}

const struct guestlib_sample *guest_statistics(struct guest *guest, uint64_t round)
{
    struct statistics *statistics = &guest->statistics;

    if (statistics->round == round)
        return &statistics->served;
    statistics->round = round;
    if (!guest->enabled)
        outcome_set(&statistics->served.outcome, SOURCE_OFF, SWITCHED_OFF);
    else if (guest->hypervisor == HYPERVISOR_OTHER)
        outcome_set(&statistics->served.outcome, SOURCE_ABSENT, NOT_VMWARE);
    else
        sample_statistics(statistics);
    if (statistics->served.handle_opened)
        guest->hypervisor = HYPERVISOR_VMWARE;
    return &statistics->served;
}

static void sample_clocks(struct clocks *clocks, uint64_t session_changes)
{
    struct pseudo_sample *sample = &clocks->served;

    *sample = *(const struct pseudo_sample *)worker_ask(clocks->worker);
    if (sample->outcome.state != SOURCE_WORKING)
        return;

    clocks->leaps += !pseudo_is_continuous(&clocks->previous, sample);
    clocks->previous = *sample;
    for (enum pseudo_counter id = 0; id < PSEUDO_COUNT; id++)
        sample->values[id] = splice_add(&clocks->counters[id], session_changes + clocks->leaps,
                                        sample->values[id], sample->taken, &clocks->gaps);
}

const struct pseudo_sample *guest_pseudo_counters(struct guest *guest, uint64_t round)
{
    struct clocks *clocks = &guest->clocks;
    struct outcome *outcome = &clocks->served.outcome;

    if (clocks->round == round)
        return &clocks->served;
    clocks->round = round;

    /* GuestLib, where it works, tells of new sessions and of a VMware that hides its name. */
    const enum source_state library = guest_statistics(guest, round)->outcome.state;
    if (!guest->enabled)
        outcome_set(outcome, SOURCE_OFF, SWITCHED_OFF);
    else if (!IS_X86)
        outcome_set(outcome, SOURCE_ABSENT, "only x86 has pseudo-counters");
    else if (guest->hypervisor == HYPERVISOR_VMWARE)
        sample_clocks(clocks, guest->statistics.session_changes);
    else if (library == SOURCE_ABSENT)
        outcome_set(outcome, SOURCE_ABSENT, NOT_VMWARE);
    else
        outcome_set(outcome, SOURCE_ABSENT, "not tried: neither CPUID nor GuestLib names VMware");
    return &clocks->served;
}

uint64_t guest_session_changes(const struct guest *guest)
{
    return guest->statistics.session_changes;
}

uint64_t guest_statistic_restarted_at(const struct guest *guest, enum statistic id)
{
    return id < STAT_COUNTER_COUNT ? guest->statistics.counters[id].restarted_at : 0;
}

uint64_t guest_pseudo_restarted_at(const struct guest *guest, enum pseudo_counter id)
{
    return guest->clocks.counters[id].restarted_at;
}

const struct gaps *guest_statistics_gaps(const struct guest *guest)
{
    return &guest->statistics.gaps;
}

const struct gaps *guest_pseudo_gaps(const struct guest *guest)
{
    return &guest->clocks.gaps;
}
